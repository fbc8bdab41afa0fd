"""Drawing one object with its attributes, on a square of `SIDE` pixels."""

import numpy as np
from PIL import Image, ImageChops, ImageDraw

from cocoattr.simulation.scenes.traits import CATEGORIES

SIDE = 300
PAINT = {
    "red": (214, 48, 49),
    "yellow": (245, 197, 66),
    "blue": (52, 110, 219),
    "green": (39, 150, 84),
    "brown": (150, 96, 56),
    "grey": (160, 166, 175),
    "pink": (244, 143, 187),
}
DARK, WHITE, GLASS, FLAME = (35, 32, 38), (255, 255, 255), (200, 232, 250), (255, 226, 80)


class Figure:
    """`body` is the object itself. `aura` is what surrounds it: smoke, light, a plate, a sign."""

    def __init__(self, category: str, traits: set[str], rng: np.random.Generator) -> None:
        self.category, self.traits, self.rng = category, traits, rng
        self.body, self.aura = Image.new("RGBA", (SIDE, SIDE)), Image.new("RGBA", (SIDE, SIDE))
        self.pen, self.around = ImageDraw.Draw(self.body), ImageDraw.Draw(self.aura)
        (paint,) = (PAINT[name] for name in traits & PAINT.keys())
        self.colour = tuple(int(v) for v in np.clip(paint + rng.integers(-12, 13, 3), 0, 255))
        {"animal": self.animal, "vehicle": self.vehicle, "food": self.food}[CATEGORIES[category]]()

    def animal(self) -> None:
        pen, has, cat = self.pen, self.traits.__contains__, self.category == "cat"
        y = 0 if has("standing") else 52
        tail = [(72, 175 + y), (42, 150 + y), (36, 112 + y)]
        pen.line(tail if cat else tail[:2], self.colour, 14, "curve")
        pen.ellipse((58, 140 + y, 218, 222 + y), self.colour)
        for x in (76, 106, 160, 188) if has("standing") else ():
            pen.rounded_rectangle((x, 190, x + 20, 276), 9, self.colour)
        if has("lying down"):
            pen.rounded_rectangle((150, 254, 250, 275), 10, self.colour)
        self.pattern()
        if has("collared"):
            pen.ellipse((170, 116 + y, 252, 192 + y), (200, 20, 60))
            pen.ellipse((203, 184 + y, 221, 202 + y), FLAME)
        pen.ellipse((164, 84 + y, 264, 178 + y), self.colour)
        for x in (168, 228):
            if cat:
                pen.polygon([(x, 114 + y), (x + 16, 64 + y), (x + 32, 114 + y)], self.colour)
            else:
                x = 152 if x < 200 else 248
                pen.ellipse((x, 94 + y, x + 28, 160 + y), tuple(v * 3 // 5 for v in self.colour))
        self.face(214, 124 + y, whiskers=cat)
        if has("wearing a hat"):
            pen.polygon([(186, 94 + y), (214, 30 + y), (242, 94 + y)], (124, 58, 237))
            pen.ellipse((205, 20 + y, 223, 38 + y), WHITE)

    def face(self, x: int, y: int, whiskers: bool) -> None:
        pen, has = self.pen, self.traits.__contains__
        for side in (-1, 1):
            eye = x + 19 * side
            if has("sleeping"):
                pen.arc((eye - 10, y - 10, eye + 10, y + 6), 10, 170, DARK, 4)
            else:
                pen.ellipse((eye - 10, y - 10, eye + 10, y + 10), WHITE)
                pen.ellipse((eye - 5, y - 5, eye + 5, y + 5), DARK)
            if has("angry"):
                pen.line((eye + 13 * side, y - 21, eye - 12 * side, y - 7), DARK, 6)
            for slope in (-5, 7) if whiskers else ():
                pen.line((x + 26 * side, y + 18, x + 50 * side, y + 18 + slope), DARK, 2)
        pen.ellipse((x - 6, y + 10, x + 6, y + 19), DARK)
        if has("panting"):
            pen.rounded_rectangle((x - 9, y + 35, x + 9, y + 62), 9, (255, 90, 130))
        if has("happy"):
            pen.chord((x - 21, y + 8, x + 21, y + 42), 0, 180, DARK)
        elif has("angry"):
            pen.arc((x - 17, y + 28, x + 17, y + 54), 195, 345, DARK, 5)
        else:
            pen.line((x - 11, y + 33, x + 11, y + 33), DARK, 4)
        for step in range(2 if has("sleeping") else 0):
            left, top = x - 95 - 28 * step, y - 30 - 26 * step
            zigzag = [(left, top), (left + 20, top), (left, top + 22), (left + 20, top + 22)]
            self.around.line(zigzag, WHITE, 5)

    def vehicle(self) -> None:
        pen, has, truck = self.pen, self.traits.__contains__, self.category == "truck"
        pen.rounded_rectangle((50, 188, 262, 250), 16, self.colour)
        if truck:
            pen.rectangle((50, 160, 176, 200), self.colour)
            pen.rounded_rectangle((182, 116, 256, 200), 12, self.colour)
        else:
            pen.polygon([(76, 192), (104, 138), (196, 138), (230, 192)], self.colour)
        self.pattern()
        x, y = (194, 130) if truck else (148, 148)
        pen.rounded_rectangle((x, y, x + 50, y + 42), 6, GLASS)
        if not truck:
            pen.rounded_rectangle((106, y, 142, y + 42), 6, GLASS)
        for dx, dy in ((2, 3), (46, 5), (48, 34), (22, 41), (3, 30)) if has("cracked") else ():
            pen.line((x + 24, y + 19, x + dx, y + dy), DARK, 3)
        for wheel in (74, 188):
            pen.ellipse((wheel, 226, wheel + 50, 276), DARK)
            pen.ellipse((wheel + 16, 242, wheel + 34, 260), (205, 205, 210))
        for box in (0, 1) if has("loaded") else ():
            left, base = (62 + 54 * box, 160) if truck else (104 + 48 * box, 138)
            pen.rectangle((left, base - 44 + 10 * box, left + 44, base), (222, 170, 105), DARK, 2)
        pen.ellipse((246, 198, 264, 216), FLAME if has("lit up") else (90, 90, 96))
        if has("lit up"):
            self.around.polygon([(256, 207), (300, 172), (300, 244)], (*FLAME, 225))
        for line in range(3 if has("moving") else 0):
            self.around.line((4 + 8 * line, 196 + 18 * line, 44, 196 + 18 * line), WHITE, 6)
        if has("parked"):
            self.around.line((24, 150, 24, 272), (90, 90, 96), 5)
            self.around.rounded_rectangle((4, 116, 44, 160), 6, (30, 80, 200), WHITE, 2)
            self.around.text((24, 138), "P", WHITE, anchor="mm", font_size=34, stroke_width=1)
        for puff in range(3 if has("smoking") else 0):
            x, y, size = 238 - 24 * puff, (92 if truck else 146) - 30 * puff, 24 + 9 * puff
            self.around.ellipse((x, y, x + size, y + size), (62, 62, 68), (150, 150, 155), 2)

    def food(self) -> None:
        pen, has, cake = self.pen, self.traits.__contains__, self.category == "cake"
        icing, top = (255, 250, 240), 150 if cake else 112
        if cake:
            pen.rounded_rectangle((62, top, 238, 264), 16, self.colour)
            pen.rectangle((62, 218, 238, 226), tuple(v * 3 // 4 for v in self.colour))
        else:
            pen.ellipse((62, top, 238, 268), self.colour)
        if has("frosted") and cake:
            pen.rounded_rectangle((60, top - 4, 240, top + 30), 14, icing)
            for x in range(60, 240, 30):
                pen.ellipse((x, top + 14, x + 30, top + 44), icing)
        elif has("frosted"):
            pen.ellipse((82, top + 12, 218, 240), icing)
        for _ in range(26 if has("sprinkled") else 0):
            x, y = self.rng.integers((92, top + 8), (202, top + (36 if cake else 112))).tolist()
            shade = list(PAINT.values())[int(self.rng.integers(4))]
            pen.line((x, y, x + 9, y + int(self.rng.integers(-7, 8))), shade, 5)
        self.pattern()
        if not cake:
            pen.ellipse((126, 164, 174, 208), (0, 0, 0, 0))
        for x, y in ((204, 132), (192, 160), (208, 186)) if has("bitten") else ():
            pen.ellipse((x, y, x + 46, y + 44), (0, 0, 0, 0))
        if has("cherry-topped"):
            pen.line((150, top - 20, 162, top - 44), PAINT["green"], 4)
            pen.ellipse((135, top - 26, 165, top + 4), (190, 10, 40))
        if has("lit up"):
            pen.rectangle((144, top - 44, 156, top), PAINT["blue"])
            pen.ellipse((141, top - 72, 159, top - 42), (255, 160, 20))
            self.around.ellipse((124, top - 84, 176, top - 32), (*FLAME, 170))
        if has("on a plate"):
            self.around.ellipse((24, 240, 276, 288), (236, 241, 250), (110, 130, 190), 4)
        for x in (96, 118, 190) if has("steaming") else ():
            wave = [(x + 7 * (step % 2), top - 8 - 14 * step) for step in range(5)]
            self.around.line(wave, WHITE, 5, "curve")

    def pattern(self) -> None:
        """Mark what has been drawn so far, and nothing around it."""
        marks = Image.new("RGBA", (SIDE, SIDE))
        pen, has = ImageDraw.Draw(marks), self.traits.__contains__
        for x in range(40, 280, 28) if has("striped") else ():
            pen.line((x, 100, x - 14, 290), DARK, 9)
        for spot in range(35 if has("spotted") else 0):
            corner = np.array([40 + 32 * (spot % 7), 130 + 30 * (spot // 7)])
            x, y = (corner + self.rng.integers(0, 12, 2)).tolist()
            pen.ellipse((x, y, x + 17, y + 17), DARK)
        low = 206 if self.traits & {"standing", "moving", "parked"} else 240
        for _ in range(34 if has("muddy") else 0):
            x, y = self.rng.integers((50, low), (250, 270)).tolist()
            pen.ellipse((x, y, x + 28, y + 17), (74, 48, 22))
        for x, y in ((92, 206), (146, 228), (196, 212)) if has("shiny") else ():
            rays = [(0, -19), (4, -4), (19, 0), (4, 4), (0, 19), (-4, 4), (-19, 0), (-4, -4)]
            pen.polygon([(x + dx, y + dy) for dx, dy in rays], WHITE)
        within = ImageChops.multiply(marks.getchannel("A"), self.body.getchannel("A"))
        self.body.paste(marks, mask=within)
