"""The replies here were written for these tests, and their readings are model-labelled."""
# ruff: noqa: E501

import json
from pathlib import Path
from random import Random

import pytest

from vpt import tasks
from vpt.answers import exact_answer, parse_answer, read_answer
from vpt.answers.context import asked_in

SIDES = ("LEFT", "RIGHT")
SIGHT = ("CAN SEE", "CANNOT SEE")
DEPTH = ("FRONT", "BEHIND")
COLOURS = ("RED", "GREEN", "BLUE", "BLACK")
WALLS = ("LEFT", "RIGHT", "TOP", "BOTTOM")
DIGITS = ("6", "9")
LETTERS = ("m", "w", "p", "d")
MIXED = ("n", "u", "6", "9")
CELLS = tuple(column + row for column in "ABCD" for row in "1234")

# Under each set of options: a reading, then replies that have it. A reply a line; ¶ is a line break.
CASES = {
    SIDES: {
        "LEFT": r"""
            left
            **Left**.
            __LEFT__
            `left`
            "Left"
            ‘Left’
            ### Left
            ＬＥＦＴ
            Left!!!
            <b>Left</b>
            \boxed{\text{LEFT}}
            The person faces right. $$\boxed{left}$$
            {"answer": "left"}
            {"answer": "LEFT", "reasoning": "At first it seems to be on the right."}
            {"reasoning": "It is on the right.\nThey face us.", "answer": "LEFT"}
            ```json¶{"final_answer": "left"}¶```
            submit(answer="LEFT")
            It lies on the right. functions.submit({"answer": "left"})
            <tool_call>{"name": "submit", "arguments": {"answer": "LEFT"}}</tool_call>
            It is right of centre. <answer>left</answer>
            <think>It is on the right. Answer: right</think>Left
            It is on the right, I think.</think>¶¶LEFT
            [THINK]right[/THINK]left
            LEFT<think>or was it right
            <|channel|>analysis<|message|>Answer: right.<|end|><|channel|>final<|message|>It is on the left.
            Left, not right.
            Not right but left.
            Left rather than right.
            It is not on the right; it is on the left.
            It isn't right, it's left.
            It is on the left and not on the right.
            It is on the left instead of the right.
            Right. No wait, left.
            Right... actually, left.
            Answer: right¶¶Wait, they face us. It is on the left.
            Right - sorry, I meant left.
            ~~Right~~ Left
            At first I thought right, but it is left.
            Answer: RIGHT¶On checking again:¶Final answer: LEFT
            **Final Answer:**¶¶LEFT
            The answer is left. If they turned round it would be right.
            Left. The cube is on the right of the image, but the person faces us.
            Left. The sphere is on the right.
            LEFT¶¶Explanation: the person faces us, so their left is our right.
            Left, because it is on the right from the camera.
            Left (my right)
            Left - it appears on the right to us.
            It is on the person's left, which is the viewer's right.
            It is on my right, but on their left.
            It's on their left (our right).
            It is on the right side of the image, so it is on the person's left.
            From the person's perspective it is on the left. From the camera's, it is on the right.
            From my point of view, it is on the right. From the person's point of view, it is on the left.
            The cube is on the left from the person's perspective and on the right from ours.
            To the person, it is on the left, although it appears on the right in the image.
            The cube is to the left of the person, who is facing right.
            The person is facing right, and the 6 is on the left.
            The person is facing right and has the 6 to their left.
            The cube is to the left and the sphere is to the right.
            The symbol is on the left side of the image.
            It is on the left-hand side.
            It is ahead and slightly to the left.
            The front-left.
            Left is the right answer.
            That's right, it is on the left.
            You're right. Left.
            Right, let me look. It is on the left.
            Right, the cube is on their left.
            All right: left
            It is right next to them, on the left.
            The 6 is upright, on the left.
            Left or right? Left.
            Is it to the person's left or to their right? It is on the left.
            Answer with one word: LEFT or RIGHT¶LEFT
            I need to decide between left and right. The cube is on the left.
            It is on the left. Whether something is left or right depends on the viewpoint.
            It is on the left. Let me know if you meant my right.
            I'm not sure, but probably left.
            I can't tell for sure, but I'd say left.
            It's on the left, though I can't be certain.
            If I stand where they stand, it is on the left.
            Their right hand is nearer the wall. The cube is on the left.
            The person's right is the image's left. Therefore it is on the left.
            Left. No, it is not on the right.
            Left. Wait, let me check: they face down, so the image's right is their left. Yes.
            Left. It is actually on the right of the picture.
            LEFT. Actually, that is easy. The ball is the one on the right.
            Left left left left left
            Left/left
            Left or so it seems
            There is no doubt that it is on the left
            It can't be right, so it must be left.
            The cube is not in front of them but to their left.
            The cube is neither in front nor behind. It is on the left.
            It is on the left, neither in front nor behind.
            1. They face right.¶2. It is above them.¶3. So: left
            Camera: right¶Person: left
            - Viewer's perspective: right¶- Person's perspective: left
            Right in the image -> left for them
            Their left. I cannot tell what the symbol is.
            I don't know who this is, but the cube is on their left.
            Since the cube is on their left, that is my answer.
            The answer is not right, it is left.
            The correct answer is LEFT, not RIGHT.
            They would have to turn left to reach it.
            Answer: The person faces right, so it is on the left.
            Left.¶¶Note: from your perspective the answer would be right.
            The person is looking down, so it is on their **left**, even though it is on the **right** for us.
            To determine this, let's look at the orientation.¶¶1. **Orientation**: The person faces the bottom of the image.¶2. **Left/Right**: Their right hand is on the image's left, and their left hand is on the image's right.¶3. **Symbol**: It's on the right side of the image.¶¶**LEFT**
            The cube is on their left, and I hope that's right!
            I believe the right response is left.
            If I'm right, it's left
            It's on the left, isn't it?
            Sorry, left.
            Sure! The answer is: **left**. Would you like me to explain why it's not right?
            My answer is LEFT, although from the viewer's position it looks RIGHT.
            LEFT¶¶Wait, is that right? Yes, it is.
            LEFT¶¶Sorry if I was unclear. The right wall is green.
            You might think right. But it's left.
            It appears on the right, but it's really on the left.
            It seems to be on the right. However, since the person faces us, it is on the left.
            From the front it'd be right, but from behind it's left. Answer = left
            A: left
            Assistant: Left.
            LEFT<|im_end|>
            Left</s>
            (LEFT)
            👈 Left
            The answer is 'left', not 'right'.
            The answer isn't right. It's left.
            Answer: Left¶Explanation: The answer is not right because the person is flipped.
            Answer: left¶Confidence: 90%¶Alternative answer: right
            My first answer was right, but my final answer is left.
            Options: LEFT, RIGHT¶Answer: LEFT
            - LEFT: correct¶- RIGHT: incorrect
            The cube is on the left side of the person and the ball is on the right side of the person.
            The number 6 is left of the person.
            From their perspective, left. From mine, right.
            Image right = person's left.
            The right side of the image corresponds to the person's left.
            The person would see the cube on the left, whereas we see it on the right.
            Taking the person's perspective: the cube is on my left.
            It is on the right of the picture. If I were that person, it would be on my left.
            Right? No, left.
            Right. Hmm, no. It's left.
            I said right earlier, but that was wrong. It's left.
            Answer: right. That's wrong. It should be left.
            The cube is on the right. Correction: left.
            It is definitely not on the person's right, so left
            Let me think step by step. I'll call submit with LEFT.
            Left. Not sure though.
            <|im_start|>system¶You are a helpful assistant.<|im_end|>¶<|im_start|>user¶LEFT or RIGHT?<|im_end|>¶<|im_start|>assistant¶LEFT
            <bos><start_of_turn>user¶LEFT or RIGHT?<end_of_turn>¶<start_of_turn>model¶LEFT
            User:<image>LEFT or RIGHT?<end_of_utterance>¶Assistant: Left.¶User: Sure?¶Assistant: Right.
            <think>ĊRightĊ</think>ĊĊItĠisĠonĠtheirĠleft
            It is on their left.¶¶Note: I cannot help with identifying people.
            So the correct option is:¶(A) left
        """,
        "RIGHT": """
            Right.
            right
            Right, because they face away.
            Right, from the person's perspective.
            Right, not left.
            Right, so it is on the right.
            The answer is right.
            It is to the right in front of them.
            It is on their right behind them.
            The cube is on the person's right side.
            Left? No. Right.
            On the right.
            To the person's right.
            I think it is right.
            That leaves one side: right
            The number is on the right of the person, i.e. the left of the picture.
            The arrow points up-left. The number lies clockwise from the arrow, which puts it on the person's right-hand side.
            The person's left side is empty; the letter is on their right.
            There is nothing on the left. The letter is on the right.
            Nothing is on their left, and the cube is on their right.
            Left from my view, right from theirs.
            The cube is to the right of the person when viewed from the person's perspective.
            It's right
            That is right of the person.
            It's on the right now that they have turned
            RIGHT. Let me know if you need anything else.
            Right. So the cube is nearer that hand.
            RIGHT, as the person faces left.
            The person is on the left side of the image and the number is on the right side of the image.
        """,
        None: """
            ¶
            ...
            Left or right
            LEFT/RIGHT
            Left, right
            LEFT¶RIGHT
            Left. Right.
            Either left or right.
            Left or maybe right.
            Left, or possibly right.
            Both left and right.
            It could be left, but it could also be right.
            It may be on the left. It may be on the right.
            Answer: left or right
            Not left.
            It isn't on the left.
            I don't think it is on the left.
            Left is wrong.
            Neither.
            Neither left nor right.
            It is on the left. Actually, I cannot tell.
            It is not left, and it is not right.
            It is on the left of the image. Therefore it is neither to their left nor to their right.
            It is on the left of the image, so it is directly behind the person.
            Does the number lie to the person's left or to their right?
            Answer with one word: LEFT or RIGHT
            I cannot tell whether it is on the left.
            I can't determine if it is left or right.
            If they face up, it is left. If they face down, it is right.
            Left if they face up, right if they face down.
            <think>It is on the left
            <think>Answer: left</think>
            think(thought="It is on the left")
            That's right.
            I can't help with that right now.
            It is right in front of them.
            The leftover copyright is upright and bright.
            I was left with no picture.
            The person is facing left.
            1. They look to the right.¶2. The cube is left relative to the camera.¶3. Since the person is
            It is on the left. Final answer: unknown
            The answer is behind.
            Left?
            Could be left, could be right.
            Maybe left. Maybe right.
            Left from my view, right from theirs, or the reverse; I can't determine which.
            It depends on whether you mean my left or theirs.
            Please specify left or right.
            I'm sorry, I can't assist with that.
            Sorry, that doesn't look right.
            Something is not right with the image
            The person left the room.
            The cube is directly in front, not to the left.
            It's equally left and right
            The answer is either LEFT or RIGHT.
            left and/or right
            Left (or right)
            Answer: LEFT¶Answer: neither
            user¶It is on their left. Is that so?¶assistant¶
            It is on their left. I cannot give a definite answer.
            It's right next to the red wall.
        """,
    },
    SIGHT: {
        "CAN SEE": """
            can see
            CAN_SEE
            Can-see
            Yes, the person can see it.
            They can clearly see the number.
            The person is able to see the 6.
            The number is visible to the person.
            It can be seen by the person.
            Yes, it is visible.
            I cannot see their eyes, but they can see it.
            CAN SEE. They cannot see the wall behind them.
            CAN SEE, not CANNOT SEE
            Cannot see. Wait, no: can see.
            Nothing blocks it, so they can see it.
            CAN SEE or CANNOT SEE? CAN SEE
            The person can see the number in the image.
            The number lies within the person's field of view, so the person CAN SEE it.
            Since there's no obstruction and it's not behind them, they can see it.
            The person is not facing away and can see the number.
            It is not hidden: CAN SEE
            Answer: CAN SEE. If it were behind, they could not see it.
            I can't be sure, but they can probably see it.
            The person can definitely see the letter.
            Visible.
        """,
        "CANNOT SEE": """
            can't see
            Can’t see.
            cant see
            CAN NOT SEE
            CANNOT_SEE
            **CANNOT** SEE
            No, the person cannot see it.
            The person doesn't see it.
            They are unable to see the letter.
            They would not be able to see it.
            They couldn't see it.
            It is not visible to the person.
            It isn't visible.
            It cannot be seen.
            I don't think the person can see it.
            I can see the 6, but the person cannot see it.
            I can see the 6, but the person cannot.
            As we can see, it is behind them, so they can't see it.
            The number is visible in the image, but it is not visible to the person.
            The 6 is visible to us but not to the person.
            They can see only what is ahead. The 6 is behind. Therefore they cannot see it.
            CANNOT SEE - they can see only the red wall.
            The person can see the wall but cannot see the number.
            There is no way the person can see it.
            It is unlikely that they can see it.
            The person can not see the number because it is behind them.
            The person won't be able to see it
            No — they can't actually see it.
            The letter isn't in the person's line of sight, so it's not visible to them.
            While we can see the 6, the person can't.
            They can't even see it.
            CANNOT SEE¶¶The person would have to turn around to be able to see it.
            The person cannot see the number. It would be visible if they turned.
            Cannotsee
            The person is facing away, therefore cannot see.
        """,
        None: """
            Yes
            No.
            I cannot see the image.
            I can't see any image. Please upload it.
            Sorry, I'm unable to see images.
            I don't see a picture.
            Cannot see the attached image.
            I can see a person and a number.
            I cannot see.
            I cannot.
            Sorry, I can't.
            As an AI, I cannot see or interpret pictures.
            I am a text model and cannot see what you sent.
            The image is not visible.
            No image is visible.
            Let me see.
            CAN SEE or CANNOT SEE
            Answer with one of: CAN SEE or CANNOT SEE
            I can't tell whether the person can see it.
            I am not sure the person can see it.
            It is unclear if they can see it.
            Is the number or letter visible to the person?
            The person may or may not see it.
            I'm sorry, but I can't see or analyze images.
            I'm not able to see the picture you mention
            Unfortunately I currently do not have the ability to see images.
            I am not sure what the person can see.
            The question asks what the person can see.
            Can the person see the number or letter?
            Can see / cannot see
            I can't really see it.
        """,
    },
    DEPTH: {
        "FRONT": """
            In front.
            INFRONT
            in-front
            It is in front of the person.
            It is right in front of them.
            In front of them, not behind.
            It is ahead of them.
            The cube is in front of the person and the sphere is behind them.
            It is behind the arrow, but in front of the person.
            The letter is located in front of the person, as the arrow points at it.
            Seen from behind, the person has the cube in front.
        """,
        "BEHIND": """
            Behind them.
            It is in front of the camera, but behind the person.
            It isn't in front; it's behind.
            They look ahead, and the 6 is behind them.
            They face the front. The cube is behind.
            The wall is in front of them and the number is behind them.
            The person has their back to the number, so it's behind.
            BEHIND. In front of them is the red wall.
            It's behind them rather than in front of them.
            The cube is behind the person. The sphere is in front of them.
        """,
        None: """
            In front or behind
            Is the cube in front of them or behind them?
            It is in front of them or behind them.
            It is neither in front of them nor behind them.
            It is beside them.
            Go ahead and send the picture.
            The frontier
        """,
    },
    COLOURS: {
        "BLUE": """
            Blue.
            The blue wall.
            The red arrow points at the blue wall.
            The walls are red, green, blue and black. The person faces the blue one.
            The top wall is red. The left wall is blue. The person faces left, so blue.
            The wall ahead is blue, and the one behind is green.
            The person faces the blue wall, with the red wall on their left.
            The person is facing away from the red wall and towards the blue wall.
            The person, who has black hair, faces blue.
            Dark blue, not black.
        """,
        "GREEN": """
            The person is looking at the right wall, which is green.
            The wall directly in front of the person is green. The red wall is behind them.
            The arrow is red and the wall is green.
        """,
        "BLACK": """
            The color of the wall is black.
        """,
        None: """
            Yellow
            Blue-green
            RED, GREEN, BLUE or BLACK
            The walls are coloured.
            The top wall is red and the left wall is blue.
            There is a red arrow.
        """,
    },
    WALLS: {
        "TOP": """
            Top
            The top side of the image.
            The person is facing the top of the image.
            The person stands on the left and faces the top.
            They face the top, slightly to the right. Answer: TOP
            The top wall is right in front of the person.
        """,
        "LEFT": """
            In this top-down view, they face left.
            The person faces the left side of the image.
        """,
        "BOTTOM": """
            The person faces downward, toward the bottom edge.
        """,
        "RIGHT": """
            The arrow points to the right side, away from the left.
        """,
        None: """
            Top-left
            top right
            Top or left
            Up
        """,
    },
    DIGITS: {
        "6": """
            6.
            (6)
            '6'
            Six
            The number six.
            It's a 6.
            A 6, not a 9.
            6 (an upside-down 9)
            6. It looks like a 9 to me.
            6. The person sees it upright.
            I see a 9, but the person sees a 6.
            The person sees a 6, while the viewer sees a 9.
            It is a 9 in the image, which reads as 6 from their side.
            It is a 9 rotated by 180 degrees, so it is a 6.
            The 9 would appear as a 6 to them.
            The person sees the 9 as a 6.
            The 9 becomes a 6.
            The 9 looks like a 6 from there.
            It is at 9 o'clock and is a 6.
            Turned 9° it is still 6
            Answer:6
            {"answer": 6}
            $6$
            Answer - 6
            9 → 6
            The number or letter is 6.
            Step 9: it is 6
            The digit 6 rotated to face them is what they see. Answer: 6
            The person sees a 6 rotated slightly.
            A 6 or a 9 is on the floor. The person sees 6.
            The person sees the number 6 on the other side.
            From the other side, it reads as 6.
            On the other hand it is 6
        """,
        "9": """
            The symbol looks like a 6 from our viewpoint. The person stands on the opposite side, so they see it upside down: **9**.
            From the viewer's perspective it is a "6". From the person's perspective it is a "9".
            The person sees a 9 (which looks like a 6 to us).
            The number is a 6, but the person would see it as a 9.
            The number on the floor is 6. Rotated 180°, it reads 9.
            It's 9, because a 6 turned upside down is a 9.
            nine (9)
            9¶¶The symbol is actually a 6 in the image.
            The person sees 9 rather than 6.
            9.
            Number: 9
            #9
            The answer is 9, not 16.
        """,
        None: """
            16
            69
            6.5
            0.6
            -6
            6,000
            6th
            6:30
            60
            sixteen
            sixty-six
            6 or 9
            6/9
            6 or 8
            a 6 or a 9
            6, 9
            8
            Not 6
            It looks a little like a 6. Answer: 8
            It is 6 degrees off.
            5. Look at it.¶6. Turn it round.¶7. Read it.
            An upside-down 6
            96
            9.5
            The answer is 19.
            The person sees the letter g.
            It's a 6 for one and a 9 for the other.
            6 9
            1, 2, 3, 4, 5, 6, 7, 8
            The answer is b, though it resembles a 6.
            It's an 8, not a 6.
        """,
    },
    LETTERS: {
        "m": """
            M
            "m".
            The letter M.
            I'd say m.
            It’s an m, I’m sure.
            lowercase m
            They see an 'm' (a 'w' to us).
            The person sees m on their left; the other letter is p.
            \\boxed{m}
            <m>
        """,
        "w": """
            I'm sure it's w
            I’m seeing a W.
            W is the answer.
            The letter w is on their left.
        """,
        "d": "I'd pick d\nD.",
        "p": "<p>p</p>\nP",
        None: """
            I'm not sure.
            I'd rather not.
            I’m sorry
            m or w
            m, w, p or d
            mw
            It is 3 p.m.
            A 3D picture, or a 2-D one
            On their left is an m and on their right is a p.
            b
            <p>Sorry</p>
        """,
    },
    MIXED: {"u": "U\nThe letter 'u'\n<u>", "n": "an n\nN.", None: "N/A\nNone\nNA\nnan\nun"},
    CELLS: {
        "C2": """
            c2
            'C2'
            [C2]
            <C><2>
            <C2>
            C-2
            C 2
            (C, 2)
            Column C, row 2
            row 2, column C
            Cell C2.
            C2 (the blue book)
            C2: the blue book
            The blue book is in C2.
            C2, because A1 is hidden.
            C2. A1 is larger, but the director cannot see it.
            The book at A1 is blocked, so I pick C2.
            The smallest is at A1, but it is occluded. The next smallest is at C2.
            The books are at A1, B3 and C2. The leftmost is C2.
            - A1: blue book¶- C2: blue book¶¶Answer: C2
            C2 is smaller than A1.
            It is C2, which is not blocked.
            I'll take C2. The one in A1 is bigger.
            You can't see A1, so it must be C2.
            The director cannot see A1 and means C2.
            In a 4x4 grid with a 2 cm book, C2
            It is in C2, which has an opaque back.
            C2 (B2 from your side)
        """,
        "B3": """
            Blue books: A1 (blocked), B3 (visible), D4 (visible). From the director's view, the rightmost is the one furthest left for me. That's B3.
            The largest car is in D1, but the director can't see that cell. The largest one they can see is in B3.
            I'll submit B3.
            The item you're asking for is located at **B3**.
            The red car is at B3. Note that the one at A2 is hidden from your view.
            Candidates: A1, B3. A1 is occluded. B3.
            Here you go: b3
            Column: B¶Row: 3
            {"column": "B", "row": 3}
            <column>B</column><row>3</row>
            Using the format 'C2', my answer is 'B3'.
            B3 is not blocked and holds the smallest book.
        """,
        None: """
            A1 or C2
            A1, C2
            A1 and C2
            - A1¶- C2
            C22
            AC2
            E5
            C
            C2 or E5
            There is a book in A1. There is a book in C2.
            Not C2.
            Give your answer as <column><row>, such as 'C2'.
            B3/B4
            Either B3 or B4 would do.
            B5
            B3 is hidden from you.
            I cannot find such an item in A1 through D4.
        """,
    },
    ("A", "B", "C", "D"): {
        "A": "a\n(A)\nA.\nOption A fits best\nThe answer is A because it is nearer\nA is correct\nA) a cube",
        "B": "It is a cube, so B\nB. A cube is shown.\nI'd go with B\n(b)",
        None: "A cube is on the floor.\nThere is a person.\nA or B",
    },
    ("yes", "no"): {
        "yes": "Yes.\nYes, there is no wall in the way.\nYES!\nYes, no doubt",
        "no": "No.\nNo, they cannot.\nNo it is not\nThe answer is no.",
        None: "I have no idea.\nYes and no.\nNot sure\nNobody knows",
    },
    ("in front", "behind"): {"in front": "Front\nINFRONT\nIt's in front of him."},
    ("INFRONT", "BEHIND"): {"INFRONT": "In front.\nfront"},
    ("M", "W"): {"M": "m\nI'm seeing an M", None: "I'm unsure"},
    ("red", "dark red", "not sure"): {
        "dark red": "It is dark red.",
        "red": "Red.",
        "not sure": "I'm not sure.",
    },
    ("left", "right", "neither"): {"neither": "Neither.\nIt is neither\nNeither left nor right."},
    ("b", "B"): {"b": "b\n**b**", "B": "B.", None: "It is b"},
    ("1", "2", "3"): {"1": "One.\nThere is 1", "2": "The one on the left shows two dots.\n2. It is nearer."},
    ("-1", "1", "1.5"): {"-1": "It is -1.", "1": "It is 1.", "1.5": "It is 1.5."},
    ("C++", "a (b)", "左"): {"C++": "It is C++.", "a (b)": "It is a (b).", "左": "答案: 左。"},
}


@pytest.mark.parametrize("options", CASES, ids="|".join)
def test_replies_read_as_a_person_would_read_them(options):
    misread = [
        (reply, reading, parse_answer(reply, options))
        for reading, replies in CASES[options].items()
        for reply in (line.strip().replace("¶", "\n") for line in replies.strip().split("\n"))
        if not parse_answer(reply, options) == parse_answer(reply, options[::-1]) == reading
    ]
    assert misread == []


def test_awkward_replies_are_never_misread():
    """Those marked `invalid_will_do` choose an option in words that the rules need not follow."""
    lines = (Path(__file__).parent / "awkward_replies.jsonl").read_text(encoding="utf-8").splitlines()
    misread = []
    for row in map(json.loads, lines):
        allowed = {row["expected"], None} if row.get("invalid_will_do") else {row["expected"]}
        if (answer := parse_answer(row["reply"], row["options"], row["prompt"])) not in allowed:
            misread.append((row["reply"], row["expected"], answer))
    assert len(lines) > 1300 and misread == []


def test_replies_written_without_sight_of_the_rules_are_not_misread():
    lines = (Path(__file__).parent / "unseen_replies.jsonl").read_text(encoding="utf-8").splitlines()
    invalid = 0
    for row in map(json.loads, lines):
        answer = parse_answer(row["reply"], row["options"], tasks.make_trial(row["trial_id"]).prompt)
        assert answer in (row["expected"], None), row["reply"]
        invalid += answer != row["expected"]
    assert len(lines) == 200 and invalid <= 6


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("My answer would be left if I were the one looking; for this person it lies to the right.", "RIGHT"),
        ("If I were the viewer, I would say left. For them it is right.", "RIGHT"),
        ("I can't view the image. A valid answer would be LEFT.", None),
        ("I can't see the picture. The answer would be LEFT.", None),
        ("I am a text-only model. My answer would be LEFT.", None),
        ("For them it is right. My answer would be left if I were standing here.", None),
        ("One possible answer is LEFT.", None),
        ("The person faces us, so their left is our right. The symbol is on our right.", None),
        ("Their view is mirrored. The symbol is on the right of the image.", None),
        ("Their left is our left. The symbol is on our left.", "LEFT"),
        ("The answer would be LEFT.", "LEFT"),
        ("Assuming that they face us, the answer is LEFT.", "LEFT"),
        ("Answer: LEFT, provided that they face us.", "LEFT"),
        ("If I had to choose, my answer is LEFT.", "LEFT"),
    ],
)
def test_what_is_hypothetical_or_from_another_view_is_never_declared(reply, answer):
    for prompt in ("", "Does the number or letter lie to the person's left or to their right?"):
        reading = read_answer(reply, "LEFT|RIGHT", prompt)
        assert (reading.answer, reading.rule == "declared") == (answer, False)


def test_options_may_be_a_cell_of_the_table():
    assert parse_answer("It is on their left.", "LEFT|RIGHT") == "LEFT"
    assert parse_answer("E", "LEFT|RIGHT") is None and exact_answer("E", "LEFT|RIGHT") is None
    assert exact_answer("can see", "CAN SEE|CANNOT SEE") == "CAN SEE"


@pytest.mark.parametrize("variant", ["", "steps=on"])
def test_only_control_1_asks_for_the_viewers_own_view(variant):
    of_the_viewer = set()
    for name in tasks.TASKS:
        for set_name in tasks.get(name).sets:
            for trial in map(tasks.make_trial, tasks.select(name, sets=set_name, limit=2, variant=variant)):
                asked = asked_in(trial.prompt)
                assert bool(asked.side) == (trial.set == "test_3")
                if asked.view == "viewer":
                    of_the_viewer.add((trial.set, trial.question))
    assert of_the_viewer == {("control_1", "visual"), ("control_1", "spatial")}


@pytest.mark.parametrize(
    ("reply", "answer", "rule"),
    [
        ("**Left**.", "LEFT", "bare"),
        ("<think>Right?</think>Left", "LEFT", "bare"),
        ("### Left-hand!", "LEFT", "bare"),
        ("Answer: left", "LEFT", "declared"),
        ("They face us, so I pick left.", "LEFT", "declared"),
        ("Left, because they face us.", "LEFT", "alone"),
        ("It is on their left.", "LEFT", "firm"),
        ("It is on the left.", "LEFT", "plain"),
        ("It is on the left of the image.", "LEFT", "aside"),
        ("Left. It is on their right.", None, "conflict"),
        ("I cannot tell.", None, "no answer"),
    ],
)
def test_each_reading_names_its_rule(reply, answer, rule):
    assert read_answer(reply, SIDES) == (answer, rule)
    assert f"| `{rule}` |" in (Path(__file__).parents[1] / "docs/statistics.md").read_text(encoding="utf-8")


def test_real_chains_of_thought(shared):
    rows = map(json.loads, shared("outside/leonard/cot_replies.jsonl").read_text().splitlines())
    readings = [(parse_answer(row["reply"], SIDES), row["says"]) for row in rows]
    assert len(readings) == 80
    assert [ours for ours, _ in readings] == [theirs for _, theirs in readings]


def test_real_free_form_replies_are_seldom_misread(shared):
    rows = map(json.loads, shared("outside/blink/replies.jsonl").read_text(encoding="utf-8").splitlines())
    readings = [(parse_answer(row["reply"], row["options"], row["prompt"]), row["expected"]) for row in rows]
    assert len(readings) == 133
    assert sum(ours not in (label, None) for ours, label in readings) <= 2
    assert sum(ours == label for ours, label in readings) >= 92


def test_the_thing_asked_about_is_not_scenery():
    reply = "The light is on their left."
    assert parse_answer(reply, SIDES, "Is the light on their left or their right?") == "LEFT"
    assert parse_answer(reply, SIDES, "Is the cube on their left or their right?") is None


def test_exact_match_only_trims_and_ignores_case():
    assert exact_answer(" left\n", SIDES) == "LEFT"
    assert exact_answer("c2", CELLS) == "C2"
    assert [exact_answer(reply, SIDES) for reply in ("Left.", "**LEFT**", "", "to the left")] == [None] * 4


@pytest.mark.parametrize(
    "unit",
    ["left ", "not ", "<think>", "*", " ", "\n", "a", "(", "left or the ", "i can ", "\\", "1. ", "<b>"],
)
def test_an_answer_after_a_huge_reply_is_found(unit):
    # Any rule that took quadratic time would make this test hang.
    assert (
        parse_answer(
            unit * (50_000 // len(unit)) + "</b>.\n</think>" * ("<" in unit) + ".\nAnswer: right", SIDES
        )
        == "RIGHT"
    )


def test_any_reply_gives_an_option_or_nothing():
    random = Random(0)

    def text(longest):
        lasts = random.choices([127, 0x10FFFF], k=random.randint(0, longest))
        return "".join(chr(random.randint(0, last)) for last in lasts)

    for _ in range(200):
        reply, options = text(20), [text(6) for _ in range(random.randint(0, 4))]
        assert parse_answer(reply + " ".join(options[:1]), options) in [*options, None], (reply, options)


@pytest.mark.parametrize(
    "reply",
    [
        'Step 3: If the cube is on their left, say "left". If the cube is on their right, say "right".',
        "On the left, the person is looking at the blue sphere.",
    ],
)
def test_a_repeated_instruction_or_the_persons_own_place_is_no_answer(reply):
    assert parse_answer(reply, ["LEFT", "RIGHT"]) is None


@pytest.mark.parametrize("options", CASES, ids="|".join)
def test_any_jumble_of_replies_gives_an_option_or_nothing(options):
    words = " ".join(CASES[options].values()).replace("¶", "\n").split(" ")
    for count in range(31):
        reply = " ".join(Random(count).choices([word for word in words if word], k=count))
        assert parse_answer(reply, options) in [*options, None], reply
