"""Image-to-image algorithms on RGB uint8 arrays."""

from lesionlab.core.lazy import lazy_attributes

__getattr__ = lazy_attributes(
    __name__,
    {
        "brightness": "brightness_band",
        "filters": "equalize gaussian_smooth",
        "fuzzy": "fuzzy_enhance",
        "hair": "close_hair find_hair interpolate_hair remove_hair",
    },
)
