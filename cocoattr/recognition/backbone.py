"""The pretrained network: features from it, and fine-tuning of it. Only this file uses torch."""

from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cocoattr.algorithms.adaptation.judgements import Space
from cocoattr.base.errors import UserError

SIDE, BATCH = 224, 16
BACKBONE_RATE, HEAD_RATE = 3e-6, 1e-3


def installed() -> bool:
    return all(find_spec(name) for name in ("torch", "transformers"))


def require() -> None:
    if not installed():
        raise UserError(
            "A backbone needs the vision extra. In the checkout, run: pip install '.[vision]'. "
            "Without it, train on simple or imported features."
        )


class Backbone:
    """A Hugging Face image model, on a GPU where there is one. `tuned` replaces its weights."""

    def __init__(self, name: str, tuned: bytes = b"") -> None:
        require()
        import safetensors.torch
        import torch
        import transformers

        transformers.logging.disable_progress_bar()
        try:
            config, _ = transformers.ImageProcessingMixin.get_image_processor_dict(name)
            self.model = transformers.AutoModel.from_pretrained(name)
        except (OSError, ValueError) as error:
            raise UserError(
                f"The backbone {name} cannot be loaded. Set COCOATTR_BACKBONE to an image model "
                f"on Hugging Face, or to a folder that holds one. ({str(error).splitlines()[0]})"
            ) from error
        if tuned:
            self.model.load_state_dict(safetensors.torch.load(tuned))
        self.device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self.model.to(self.device).eval()
        self.mean = np.array(config.get("image_mean", 0.5), np.float32)
        self.spread = np.array(config.get("image_std", 0.5), np.float32)

    def extract(self, pictures: Sequence[Image.Image]) -> NDArray[np.float32]:
        import torch

        with torch.inference_mode():
            batches = [pictures[at : at + BATCH] for at in range(0, len(pictures), BATCH)]
            return torch.cat([self._forward(batch) for batch in batches]).float().cpu().numpy()

    def fine_tune(
        self,
        batches: Iterable[tuple[Sequence[Image.Image], NDArray]],
        steps: int,
        space: Space,
        weights: NDArray,
        stepped: Callable[[int], None],
    ) -> NDArray:
        """Train the backbone and its head with sigmoid cross-entropy; return the head's weights.

        Each batch is pictures and their targets, NaN where masked. The head starts from `weights`,
        fitted on frozen features: a random one would wreck the backbone in the first steps.
        """
        import torch

        def tensor(array: NDArray) -> Any:
            return torch.tensor(array, dtype=torch.float32, device=self.device)

        head, centre, scale = (
            tensor(weights).requires_grad_(),
            tensor(space.centre),
            tensor(space.scale),
        )
        optimiser = torch.optim.AdamW(
            [{"params": self.model.parameters()}, {"params": [head], "lr": HEAD_RATE}],
            lr=BACKBONE_RATE,
        )
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / (steps / 10 + 1), 1 - step / steps)
        )
        for step, (pictures, targets) in enumerate(batches, start=1):
            logits = ((self._forward(pictures) - centre) / scale) @ head[:-1] + head[-1]
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                logits, tensor(np.nan_to_num(targets)), weight=tensor(~np.isnan(targets))
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            stepped(step)
        return head.detach().cpu().numpy()

    def dump(self) -> bytes:
        import safetensors.torch

        state = {name: value.cpu().contiguous() for name, value in self.model.state_dict().items()}
        return safetensors.torch.save(state)

    def _forward(self, pictures: Sequence[Image.Image]) -> Any:
        """A transformer's class token beside its mean patch; a convolutional net's mean map."""
        import torch

        pixels = np.array([picture.resize((SIDE, SIDE)) for picture in pictures], np.float32) / 255
        inputs = torch.from_numpy((pixels - self.mean) / self.spread).permute(0, 3, 1, 2)
        hidden = self.model(pixel_values=inputs.to(self.device)).last_hidden_state
        if hidden.ndim == 4:
            return hidden.mean(dim=(2, 3))
        return torch.cat([hidden[:, 0], hidden[:, 1:].mean(dim=1)], dim=1)
