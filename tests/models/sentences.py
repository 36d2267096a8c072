"""Seeded English sentences of varied length, for calibrating and scoring a text model."""

import random

SUBJECTS = (
    "A man|The committee|My neighbour's dog|Our new database|The orchestra|Nobody in the village|A tired nurse|"
    "The central bank|Two children|The spacecraft|An old fisherman|Her lawyer|The recipe|This library|The goalkeeper|"
    "A swarm of bees|The prime minister|Every student|The night train|A broken sensor"
)
DEEDS = (
    "is playing a guitar|postponed its decision|refused to leave|lost 3.5% of its value|crossed the river|"
    "explained the results|never arrived|needs more salt|won the final|reported a serious fault|fell asleep|"
    "was praised by the critics|measured the temperature|asked for a refund|changed direction|signed the contract|"
    "found a better route|kept everyone waiting|caused a long delay|stores each weight in eight bits"
)
SETTINGS = (
    "on a street corner|until the auditors had finished|during the storm|in 1987|despite the warning|"
    "after a long debate|near the harbour|because the power failed|for the third time this week|at dawn|"
    "while the others watched|without any explanation|in southern Spain|before the deadline|as expected|"
    "under heavy snow|according to the newspaper|with great care|at 9:45 on Monday|just outside the hospital"
)


def sentences(count: int, seed: int) -> list[str]:
    dice = random.Random(seed)
    subjects, deeds, settings = (words.split("|") for words in (SUBJECTS, DEEDS, SETTINGS))

    def clause() -> str:
        return " ".join([dice.choice(subjects), dice.choice(deeds), *dice.sample(settings, dice.randrange(3))])

    return [
        ", and ".join(clause() for _ in range(dice.choice([1, 1, 2, 3]))) + dice.choice("..?!") for _ in range(count)
    ]
