from concurrent.futures import ThreadPoolExecutor

from vpt import tasks
from vpt.tasks.director import render as director_picture


def test_threads_draw_the_same_pictures_and_each_background_once():
    trials = [tasks.make_trial(key) for key in tasks.select(["director", "rotating"], limit=64)]
    director_picture._room.cache_clear()
    with ThreadPoolExecutor(16) as pool:
        together = list(pool.map(tasks.picture, trials))
    assert director_picture._room.cache_info().misses == 2  # with open backs, and with closed ones
    assert together == [tasks.picture(trial) for trial in trials]
