import copy

import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")


def layers():
    from timm.layers import BatchNormAct2d
    from timm.models._efficientnet_blocks import SqueezeExcite

    def depthwise(side, stride):
        return torch.nn.Conv2d(20, 20, side, stride, side // 2, groups=20, bias=False)

    return {
        "3x3": depthwise(3, 1),
        "3x3 at stride 2": depthwise(3, 2),
        "5x5 at stride 2": depthwise(5, 2),
        "norm": BatchNormAct2d(20, apply_act=False),
        "norm and SiLU": BatchNormAct2d(20, act_layer=torch.nn.SiLU),
        "norm and hard swish": BatchNormAct2d(20, act_layer=torch.nn.Hardswish),
        "norm and ReLU": BatchNormAct2d(20, act_layer=torch.nn.ReLU),
        # Frozen, so that inputs stay large enough to reach the ceiling.
        "frozen norm and ReLU6": BatchNormAct2d(20, act_layer=torch.nn.ReLU6).eval(),
        "frozen norm and SiLU": BatchNormAct2d(20, act_layer=torch.nn.SiLU).eval(),
        "squeeze-excite": SqueezeExcite(20),
    }


@pytest.mark.parametrize(("kind", "error"), [(torch.bfloat16, 0.02), (torch.float32, 0.0005)])
@pytest.mark.parametrize("name", layers())
def test_a_fast_layer_equals_pytorchs_forward_and_backward(name, kind, error):
    from lesionlab.training.networks.kernels import use_fast_kernels

    torch.manual_seed(0)
    plain = layers()[name]
    for weight in plain.parameters():
        torch.nn.init.normal_(weight, std=1 if weight.ndim == 1 else 0.2)
    use_fast_kernels(fast := copy.deepcopy(plain))
    assert type(fast) is not type(plain)
    inputs = (3 * torch.randn(4, 20, 9, 12) + 1).to(kind)
    found = []
    for layer, values in ((fast, inputs.clone()), (plain, inputs.float().clone())):
        with torch.autocast("cpu", torch.bfloat16, enabled=values.dtype == torch.bfloat16):
            outputs = layer(values.requires_grad_()).float()
        wanted = torch.randn(outputs.shape, generator=torch.Generator().manual_seed(1))
        gradients = torch.autograd.grad((outputs * wanted).sum(), [values, *layer.parameters()])
        found.append([outputs, *gradients, *(b for b in layer.buffers() if b.ndim)])
    for ours, theirs in zip(*found, strict=True):
        assert (ours.float() - theirs).norm() <= error * theirs.norm()
