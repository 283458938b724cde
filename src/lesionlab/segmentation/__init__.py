"""Algorithms that outline a lesion, or the skin, without a trained model."""

from lesionlab.core.lazy import lazy_attributes

__getattr__ = lazy_attributes(
    __name__,
    {
        "borders": "border_edges borders_mask inner_and_outer",
        "grabcut": "automatic_trimap grabcut_mask",
        "neutrosophic": "NeutrosophicNumber TriangularNumber",
        "otsu": "otsu_mask",
        "skin": "fit_skin_rule skin_region",
        "sweep": "chain_points neutrosophic_mask sweep_points",
    },
)
