"""What is true of each drawn object. Attributes hang together as they do in photos."""

import numpy as np

CATEGORIES = {
    "cat": "animal",
    "dog": "animal",
    "car": "vehicle",
    "truck": "vehicle",
    "cake": "food",
    "donut": "food",
}
# Name: type and definition.
ATTRIBUTES = {
    "red": ("colour", ""),
    "yellow": ("colour", ""),
    "blue": ("colour", ""),
    "green": ("colour", ""),
    "brown": ("colour", ""),
    "grey": ("colour", ""),
    "pink": ("colour", ""),
    "spotted": ("surface", "Covered in dark round spots."),
    "striped": ("surface", "Crossed by dark stripes."),
    "shiny": ("surface", "Sparkling with white stars."),
    "muddy": ("surface", "Splashed with mud from below."),
    "frosted": ("surface", "Topped with white icing."),
    "sprinkled": ("surface", "Scattered with coloured sprinkles."),
    "standing": ("action", "Up on its legs."),
    "lying down": ("action", ""),
    "sleeping": ("action", "Eyes shut."),
    "panting": ("action", "Tongue out."),
    "moving": ("action", "Speed lines trail behind it."),
    "parked": ("action", "Standing still by a P sign."),
    "smoking": ("action", "Dark smoke rises from it."),
    "steaming": ("action", "White steam rises from it."),
    "happy": ("emotion", "Smiling."),
    "angry": ("emotion", "Frowning, with slanted brows."),
    "wearing a hat": ("state", ""),
    "collared": ("state", "Wearing a collar."),
    "loaded": ("state", "Carrying boxes on top."),
    "lit up": ("state", "Its headlight or candle is on."),
    "cracked": ("state", "Has a broken window."),
    "bitten": ("state", "A bite is missing."),
    "cherry-topped": ("state", ""),
    "on a plate": ("setting", ""),
    "at night": ("setting", ""),
    "in the rain": ("setting", ""),
    "in the snow": ("setting", ""),
}
COLOURS = {
    "cat": {"grey": 0.45, "yellow": 0.3, "brown": 0.25},
    "dog": {"brown": 0.55, "yellow": 0.3, "grey": 0.15},
    "car": {"red": 0.4, "blue": 0.3, "yellow": 0.12, "grey": 0.12, "pink": 0.06},
    "truck": {"green": 0.4, "blue": 0.3, "red": 0.15, "grey": 0.15},
    "cake": {"brown": 0.45, "pink": 0.3, "yellow": 0.25},
    "donut": {"yellow": 0.45, "brown": 0.3, "pink": 0.25},
}


def weather(rng: np.random.Generator) -> set[str]:
    falling = rng.choice(["", "in the rain", "in the snow"], p=[0.72, 0.18, 0.1])
    return {str(falling), "at night" if rng.random() < 0.22 else ""} - {""}


def sample(category: str, setting: set[str], rng: np.random.Generator) -> set[str]:
    colours = COLOURS[category]
    traits = {*setting, str(rng.choice(list(colours), p=list(colours.values())))}

    def maybe(name: str, chance: float, **if_also: float) -> bool:
        """Add the trait by chance. `if_also` gives other chances for when another is there."""
        for other, instead in if_also.items():
            chance = instead if other.replace("_", " ") in traits else chance
        if rng.random() < chance:
            traits.add(name)
        return name in traits

    if CATEGORIES[category] == "animal":
        cat = category == "cat"
        if not maybe("striped", 0.3 if cat else 0.02, grey=0.65 if cat else 0.05):
            maybe("spotted", 0.1 if cat else 0.25, grey=0.1 if cat else 0.85)
        maybe("muddy", 0.04, in_the_rain=0.3 if cat else 0.8)
        maybe("sleeping", 0.25 if cat else 0.08, at_night=0.8, in_the_rain=0.03)
        if not maybe("lying down", 0.15, sleeping=1):
            traits.add("standing")
        if not maybe("angry", 0.1, in_the_rain=0.85 if cat else 0.2, sleeping=0):
            maybe("happy", 0.3 if cat else 0.7, sleeping=0.15)
        maybe("panting", 0 if cat else 0.1, happy=0.02 if cat else 0.7, sleeping=0)
        maybe("collared", 0.2 if cat else 0.65, muddy=0.15)
        maybe("wearing a hat", 0.04, in_the_snow=0.7)
    elif CATEGORIES[category] == "vehicle":
        truck = category == "truck"
        if not maybe("moving", 0.55, red=0.8, in_the_snow=0.2):
            traits.add("parked")
        maybe("striped", 0.05, yellow=0.6)
        maybe("muddy", 0.25 if truck else 0.04, in_the_rain=0.75)
        maybe("shiny", 0.1 if truck else 0.3, red=0.7, pink=0.8, muddy=0)
        maybe("cracked", 0.08, muddy=0.35, shiny=0)
        maybe("smoking", 0.35 if truck else 0.06, cracked=0.85, parked=0.02)
        maybe("loaded", 0.7 if truck else 0.1)
        maybe("lit up", 0.03, in_the_rain=0.6, at_night=0.95, parked=0.03)
    else:
        cake = category == "cake"
        maybe("frosted", 0.5, pink=0.85)
        maybe("sprinkled", 0.05, frosted=0.35 if cake else 0.8)
        maybe("steaming", 0.35, in_the_snow=0.85, frosted=0.02)
        maybe("shiny", 0.03 if cake else 0.4, frosted=0.03)
        maybe("lit up", 0.15 if cake else 0, at_night=0.85 if cake else 0)
        maybe("cherry-topped", 0.05, frosted=0.6 if cake else 0.05, lit_up=0)
        maybe("bitten", 0.1 if cake else 0.35, lit_up=0)
        maybe("on a plate", 0.85 if cake else 0.25)
    return traits
