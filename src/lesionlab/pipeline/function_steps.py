"""Decorators that turn a function on arrays into a step."""

import hashlib
import inspect
import os
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np

from lesionlab.core.errors import LesionlabError
from lesionlab.core.types import Array
from lesionlab.images.geometry import resize, shape_of
from lesionlab.pipeline.registry import register_step
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Step
from lesionlab.segmentation.outline import as_lesion_map


def preprocessing_step[F: Callable[..., Any]](function: F) -> F:
    """Register a function that changes an image, under its own name with dashes.

    Parameters
    ----------
    function
        Takes an RGB `uint8` image and returns one. It may resize the frame, but not crop it. Its
        parameters with defaults become the step's settings.

    Returns
    -------
    F
        The function itself.

    Examples
    --------
    >>> @preprocessing_step
    ... def posterise(image, levels=8):
    ...     return image // (256 // levels) * (256 // levels)
    """
    return _register(function, _Preprocessing)


def segmentation_step[F: Callable[..., Any]](function: F) -> F:
    """Register a function that outlines the lesion, under its own name with dashes.

    Parameters
    ----------
    function
        Takes an RGB `uint8` image and returns a boolean mask of the same height and width. Its
        parameters with defaults become the step's settings.

    Returns
    -------
    F
        The function itself.

    Examples
    --------
    >>> @segmentation_step
    ... def darker_than(image, level=120):
    ...     return image[..., 2] < level
    """
    return _register(function, _Segmentation)


def feature_step[F: Callable[..., Any]](function: F) -> F:
    """Register a function that describes an image with numbers, under its own name with dashes.

    Parameters
    ----------
    function
        Takes an RGB `uint8` image and, if it has a second parameter without a default, the
        lesion's boolean mask. It returns the same count of finite numbers for every image, as a
        list, an array, or a dictionary that names them.

    Returns
    -------
    F
        The function itself.

    Examples
    --------
    >>> @feature_step
    ... def lesion_share(image, mask):
    ...     return {"share": mask.mean()}
    """
    return _register(function, _Features)


@dataclass(frozen=True, kw_only=True)
class _FunctionStep(Step):
    function: ClassVar[Callable[..., Any]]
    takes_mask: ClassVar[bool]

    def needs(self) -> set[str]:
        return {"mask"} if self.takes_mask else set()

    def check(self, classes: Sequence[str]) -> str:
        self.apply(drawn_sample())
        return ""

    def call(self, sample: Sample) -> Any:
        arguments = [sample.image.copy()]  # it may write into its argument
        if self.takes_mask:
            assert sample.mask is not None
            arguments.append(resize(sample.mask, shape_of(sample.image)) > 0)
        try:
            return type(self).function(*arguments, **self.settings())
        except Exception as error:
            raise LesionlabError(
                f"The step {self.name} failed ({type(error).__name__}: {error}); correct it."
            ) from error

    def wrong(self, found: Any, wanted: str) -> LesionlabError:
        what = type(found).__name__
        if isinstance(found, np.ndarray):
            what = f"a {found.dtype} array of shape {found.shape}"
        return LesionlabError(f"The step {self.name} returned {what}; it must return {wanted}.")


class _Preprocessing(_FunctionStep):
    def apply(self, sample: Sample) -> None:
        image = self.call(sample)
        if not isinstance(image, np.ndarray) or (image.dtype, image.shape[2:]) != (np.uint8, (3,)):
            raise self.wrong(image, "a uint8 array of height x width x 3")
        sample.change(self.name, np.ascontiguousarray(image))


class _Segmentation(_FunctionStep):
    def provides(self) -> set[str]:
        return {"mask"}

    def apply(self, sample: Sample) -> None:
        mask, size = self.call(sample), shape_of(sample.image)
        if not isinstance(mask, np.ndarray) or (mask.dtype, mask.shape) != (bool, size):
            raise self.wrong(mask, f"a boolean array of the image's shape, {size}")
        sample.mask = as_lesion_map(mask)
        sample.show(f"{self.name} mask", mask)


class _Features(_FunctionStep):
    def provides(self) -> set[str]:
        return {"features"}

    def feature_names(self) -> list[str]:
        found = self.call(drawn_sample())
        names = found if isinstance(found, Mapping) else range(len(self._numbers(found)))
        return [f"{self.name}_{name}" for name in names]

    def apply(self, sample: Sample) -> None:
        sample.features[self.name] = self._numbers(self.call(sample))

    def _numbers(self, found: Any) -> Array:
        try:
            values = np.array(list(found.values()) if isinstance(found, Mapping) else found, float)
        except TypeError, ValueError:
            raise self.wrong(found, "numbers") from None
        if not values.size or not np.isfinite(values).all():
            raise self.wrong(found, "at least one number, and no NaN or infinity")
        return values.ravel()


def step_name(function: Callable[..., Any]) -> str:
    return function.__name__.replace("_", "-")


def drawn_sample() -> Sample:
    """A dark spot on grainy skin, to try a step on."""
    lesion = cv2.circle(np.zeros((256, 256), np.uint8), (128, 128), 60, 1, cv2.FILLED) > 0
    grain = np.random.default_rng(0).integers(-12, 12, (256, 256, 3))
    image = (np.where(lesion[..., None], (90, 60, 50), (210, 160, 140)) + grain).astype(np.uint8)
    return Sample(image, (256, 256), mask=as_lesion_map(lesion))


def _register[F: Callable[..., Any]](function: F, base: type[_FunctionStep]) -> F:
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters.values()
    required = [p for p in parameters if p.default is p.empty]
    if len(required) not in (1, 2):
        raise LesionlabError(
            f"The step {step_name(function)} must take the image and at most a mask; "
            "give its other parameters defaults."
        )
    # Settings are stored as JSON, and a tuple comes back from there as a list.
    settings = [
        (p.name, tuple if isinstance(p.default, tuple) else Any, field(default=p.default))
        for p in parameters
        if p not in required
    ]
    source = Path(inspect.getfile(inspect.unwrap(function)))
    namespace = {
        "name": step_name(function),
        "function": staticmethod(function),
        "takes_mask": len(required) == 2,
        "revision": hashlib.sha256(
            source.read_bytes() if source.is_file() else os.urandom(8)
        ).hexdigest(),
        "__doc__": (function.__doc__ or "A step of your own.").strip().splitlines()[0],
    }
    register_step(
        make_dataclass(
            function.__name__,
            settings,
            bases=(base,),
            namespace=namespace,
            frozen=True,
            kw_only=True,
        )
    )
    return function
