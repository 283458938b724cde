"""Numbers that describe an image or a lesion."""

from lesionlab.core.lazy import lazy_attributes

__getattr__ = lazy_attributes(
    __name__,
    {
        "abcd": "measure",
        "color": "color_histograms color_statistics",
        "glcm": "glcm_features",
        "laws": "laws_rows",
        "line_segments": "line_segment_grid line_segment_histogram line_segment_name",
        "ngtdm": "ngtdm_features",
        "paper_sets": "color_texture_features edge_color_texture_matrix",
    },
)
