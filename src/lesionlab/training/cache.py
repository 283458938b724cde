"""Running a network once per image, however many classifiers are fitted and scored after it."""

import hashlib
from dataclasses import fields, replace
from typing import Any

from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Action

_MOST_IMAGES = 10_000  # some 25 kB each


def cached_by_image(action: Action) -> Action:
    """For an action whose results depend on the sample's image alone."""
    results: dict[bytes, tuple[dict[str, Any], dict[str, Any]]] = {}

    def apply(sample: Sample) -> None:
        key = hashlib.sha1(sample.image.tobytes()).digest()
        if (found := results.get(key)) is None:
            action(after := replace(sample, features={}))
            changed = {
                name: getattr(after, name)
                for name in (field.name for field in fields(Sample))
                if name != "features" and getattr(after, name) is not getattr(sample, name)
            }
            found = changed, after.features
            if len(results) < _MOST_IMAGES:
                results[key] = found
        for name, value in found[0].items():
            setattr(sample, name, value)
        sample.features.update(found[1])

    return apply
