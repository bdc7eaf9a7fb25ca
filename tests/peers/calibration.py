"""Random weights that behave like trained ones: every layer's output has a sane scale and follows the input."""

import re
from collections.abc import Callable

import torch
from common import photo, to_tensor
from torch import Tensor, nn

Spreads = dict[str, tuple[float, float]]
"""For layers whose names match a regular expression: the mean and the deviation of each output channel."""
BRANCH_ENDS = r"bn3$|(res\d+|blocks.\d+).conv2.|layer.2.normalization$"


def collage(size: int) -> Tensor:
    """Three photos and a black square: as wide a range of inputs as one image can hold."""
    tiles = [to_tensor(photo(number).resize((size // 2, size // 2))) for number in (71, 94, 86)]
    return torch.cat([torch.cat(tiles[:2], dim=3), torch.cat([tiles[2], 0 * tiles[2]], dim=3)], dim=2)


def fit_batch_norm(norm: nn.Module, inputs: tuple[Tensor]) -> None:
    state, x = norm.state_dict(), inputs[0]
    state["running_mean"].copy_(x.mean((0, 2, 3))).add_(0.1 * torch.randn(x.shape[1]))
    state["running_var"].zero_().add_((x.var((0, 2, 3)) if x[:, 0].numel() > 1 else 0) + 0.1).mul_(
        0.8 + 0.4 * torch.rand(x.shape[1])
    )


def fit_layer(layer: nn.Conv2d | nn.Linear, x: Tensor, y: Tensor, mean: float, deviation: float) -> Tensor:
    channels = (y.movedim(1, -1) if isinstance(layer, nn.Conv2d) else y).flatten(0, -2)
    # A map of one pixel has no spread of its own.
    scale = deviation / ((channels - channels.mean(0)).std() + 0.02 * channels.std())
    layer.weight.mul_(scale)
    if layer.bias is not None:
        layer.bias.sub_(channels.mean(0)).mul_(scale).add_(mean + 0.2 * deviation * torch.randn_like(layer.bias))
    return layer.forward(x)


@torch.no_grad()
def calibrate(model: nn.Module, size: int, spreads: Spreads, raised: str = r"bn\.bias$") -> None:
    """Draws new weights, and fits each layer to what reaches it first from an image of this size.

    The biases whose names match `raised` start well above zero.
    """
    fitted: set[nn.Module] = set()

    def hook(name: str) -> Callable[..., Tensor | None]:
        def fit_once(layer: nn.Conv2d | nn.Linear, inputs: tuple[Tensor], y: Tensor) -> Tensor | None:
            if layer in fitted:
                return None
            fitted.add(layer)
            spread = next((spreads[key] for key in spreads if re.search(key, name)), (0, 1))
            return fit_layer(layer, inputs[0], y, *spread)

        return fit_once

    hooks = []
    for name, module in model.eval().named_modules():
        state = module.state_dict()
        if isinstance(module, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(module.weight, nonlinearity="linear")
            hooks.append(module.register_forward_hook(hook(name)))
        elif "running_var" in state or isinstance(module, nn.LayerNorm):
            # Weak residual branches keep a deep network from amplifying rounding errors, as training does.
            state["weight"].uniform_(0.5, 0.9).mul_(0.3 if re.search(BRANCH_ENDS, name) else 1)
            if "running_var" in state:
                hooks.append(module.register_forward_pre_hook(fit_batch_norm))
    for name, parameter in model.state_dict().items():
        if name.endswith(("bias", "pos_embed")):
            # Above the bend of its activation, a batch norm does not blow up what is unlike the collage.
            parameter.normal_(0.8 if re.search(raised, name) else 0.1, 0.2)
    model(collage(size))
    for handle in hooks:
        handle.remove()
