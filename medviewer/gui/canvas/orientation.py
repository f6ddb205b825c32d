"""How the picture is turned and mirrored on screen. Nothing stored ever depends on it."""

from dataclasses import dataclass

from PySide6.QtGui import QTransform

from medviewer.base.text import tr


@dataclass(frozen=True)
class Orientation:
    """Mirrored left to right first, and then turned."""

    quarters: int = 0
    """Clockwise, from 0 to 3."""
    mirrored: bool = False

    @property
    def sideways(self) -> bool:
        return self.quarters % 2 == 1

    @property
    def transform(self) -> QTransform:
        mirror = QTransform.fromScale(-1 if self.mirrored else 1, 1)
        return mirror * QTransform().rotate(90 * self.quarters)

    @property
    def words(self) -> str:
        """Empty for a picture that is shown as it was taken."""
        turned = tr("Turned {degrees}°").format(degrees=90 * self.quarters) * bool(self.quarters)
        if not self.mirrored:
            return turned
        if self.quarters == 2:
            return tr("Flipped top to bottom")
        return " · ".join(filter(None, (tr("Flipped left to right"), turned)))

    def turned(self, quarters: int) -> "Orientation":
        return Orientation((self.quarters + quarters) % 4, self.mirrored)

    def flipped(self, *, vertically: bool = False) -> "Orientation":
        """As it lies on screen now."""
        return Orientation((2 * vertically - self.quarters) % 4, not self.mirrored)

    def on_image(self, dx: float, dy: float) -> tuple[float, float]:
        """A direction on screen as a direction in the image."""
        for _ in range(self.quarters):
            dx, dy = dy, -dx
        return -dx if self.mirrored else dx, dy
