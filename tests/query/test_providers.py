"""Services that a model's name chooses. Each one's row points at a loopback server of its own."""

import json
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

import vpt
from tests.server import Server, error
from vpt.query import providers

PREFIXES = ["anthropic", "gemini", "openrouter", "ollama"]


@pytest.fixture(scope="module")
def listening():
    with ExitStack() as stack:
        yield {name: stack.enter_context(Server()) for name in (*PREFIXES, "openai", "own")}


@pytest.fixture
def servers(listening, monkeypatch):
    assert list(providers.providers()) == PREFIXES  # so that no row still has its real address
    for name, server in listening.items():
        server.calls, server.paths, server.headers, server.respond = [], [], [], lambda body: "LEFT"
        monkeypatch.setenv(f"{name.upper()}_API_KEY", f"{name}-key-0123456789")
    for prefix, row in providers.providers().items():
        monkeypatch.setitem(providers.providers(), prefix, row._replace(base_url=listening[prefix].url))
    monkeypatch.setenv("OPENAI_BASE_URL", listening["openai"].url)
    return SimpleNamespace(**listening)


def run(model, folder, **options):
    return vpt.run(model, results=folder, **{"task": "rotating", "limit": 1} | options)


@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_prefix_chooses_the_address_and_the_key(prefix, servers, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "openai-organisation")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: Bearer openai-2\nX-Gateway: openai-3")
    assert run(f"{prefix}:org/name:tag", tmp_path).complete
    server = getattr(servers, prefix)
    assert [other for other in vars(servers).values() if other.calls] == [server]
    assert (server.paths, server.calls[0]["model"]) == (["/v1/chat/completions"], "org/name:tag")
    assert server.headers[0].get_all("authorization") == [f"Bearer {prefix}-key-0123456789"]
    assert "openai-" not in str(server.headers[0].values())
    assert "max_tokens" in server.calls[0]
    assert list(vpt.load_results(tmp_path).model) == [f"{prefix}:org/name:tag"]


def test_openais_key_never_stands_in_for_a_missing_one(servers, tmp_path, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY")
    monkeypatch.delenv("OLLAMA_API_KEY")
    with pytest.raises(vpt.VptError, match="set GEMINI_API_KEY"):
        run("gemini:g", tmp_path / "new")
    assert not (tmp_path / "new").exists()
    run("ollama:q", tmp_path)
    assert servers.ollama.headers[0]["authorization"] == "Bearer none"


def test_openais_key_goes_to_no_other_server_which_gets_its_own_by_name(servers, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "openai-organisation")
    servers.own.respond = lambda body: error(401, "Unauthorized")
    with pytest.raises(vpt.VptError, match=r"None was sent.*--api-key-env NAME"):
        run("m", tmp_path, base_url=servers.own.url)
    with pytest.raises(vpt.VptError, match="Set OWN_API_KEY"):
        run("m", tmp_path, base_url=servers.own.url, api_key_env="OWN_API_KEY")
    assert [sent["authorization"] for sent in servers.own.headers] == [
        "Bearer none",
        "Bearer own-key-0123456789",
    ]
    assert "openai-" not in str([sent.values() for sent in servers.own.headers])
    with pytest.raises(vpt.VptError, match="--api-key-env takes the name") as stop:
        run("m", tmp_path, base_url=servers.own.url, api_key_env="the-key-itself")
    assert "the-key-itself" not in str(stop.value)
    run("m", tmp_path, base_url=servers.openai.url)
    assert servers.openai.headers[0]["authorization"] == "Bearer openai-key-0123456789"


def test_a_bad_key_is_named_by_its_own_variable_and_not_shown(servers, tmp_path):
    servers.anthropic.respond = lambda body: error(401, "Invalid key anthropic-key-0123456789")
    with pytest.raises(vpt.VptError, match=r"Set ANTHROPIC_API_KEY.*Invalid key \[key\]"):
        run("anthropic:c", tmp_path)


def test_a_base_url_gets_the_whole_name_and_never_the_prefixs_key(servers, tmp_path):
    run("anthropic:c", tmp_path, base_url=servers.own.url)
    assert servers.own.calls[0]["model"] == "anthropic:c"
    assert servers.own.headers[0]["authorization"] == "Bearer none"
    run("anthropic:c", tmp_path, base_url=servers.openrouter.url)
    assert servers.openrouter.headers[0]["authorization"] == "Bearer openrouter-key-0123456789"
    run("c", tmp_path, base_url=servers.anthropic.url)
    assert servers.anthropic.headers[0]["authorization"] == "Bearer anthropic-key-0123456789"


@pytest.mark.parametrize(
    ("model", "hint"),
    [
        ("claude-opus-5", "anthropic:claude-opus-5"),
        ("anthropic/claude-opus-5", "anthropic:claude-opus-5"),
        ("gemini-3-pro", "gemini:gemini-3-pro"),
        ("qwen/qwen3-vl", "openrouter:qwen/qwen3-vl"),
        ("gemma4:12b", "ollama:gemma4:12b"),
        ("antropic:c", "one of anthropic:, gemini:"),
    ],
)
def test_a_name_that_is_not_openais_gets_a_hint(model, hint, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)  # so that nothing could be sent, hint or no hint
    with pytest.raises(vpt.VptError, match=hint):
        run(model, tmp_path)
    assert hint in str(run(model, tmp_path, dry_run=True))


@pytest.mark.parametrize("model", ["gpt-6-sol", "o3", "ft:gpt-4o:lab::a1", "computer-use-preview"])
def test_openais_names_get_no_hint(model):
    assert not providers.hint(model)


def test_anthropic_is_not_sent_the_avatars_top_p(servers, tmp_path):
    assert "asked without its paper's top_p of 0.5" in str(run("anthropic:c", tmp_path, task="avatar"))
    assert "top_p" not in servers.anthropic.calls[0]
    assert "top_p" not in json.loads(vpt.load_results(tmp_path).settings[0])


@pytest.mark.parametrize("dry_run", [True, False])
def test_settings_that_a_service_ignores_are_warned_of(dry_run, servers, tmp_path):
    options = {"reasoning_effort": "high", "temperature": 1.5, "extra_body": {"seed": 1}, "dry_run": dry_run}
    said = str(run("anthropic:c", tmp_path, **options))
    assert all(f"Anthropic {does}" in said for does in ("ignores reasoning_effort", "ignores seed", "caps"))
    assert "Anthropic ignores" in str(run("c", tmp_path, base_url=servers.anthropic.url, **options))
    assert "If this server passes" in str(run("claude-5", tmp_path, base_url=servers.own.url, **options))
    assert "ignores" not in str(run("gemini:g", tmp_path, **options))


def test_a_prefix_needs_a_name_and_takes_no_batches(servers, tmp_path):
    with pytest.raises(vpt.VptError, match="after the colon"):
        run("gemini:", tmp_path)
    with pytest.raises(vpt.VptError, match="only with OpenAI's"):
        run("gemini:g", tmp_path, batch=True)
