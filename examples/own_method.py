"""Compare your own segmenter, features and network with a paper: own_method.py DATA"""

import sys

from sklearn.linear_model import LogisticRegression
from torch import nn

import lesionlab as ll


@ll.segmentation_step
def darker_than_edge(image, share=0.8):
    green = image[..., 1]
    return green < share * green[[0, -1]].mean()


@ll.feature_step
def lesion_colour(image, mask):
    pixels = image[mask] if mask.any() else image[0]
    return [*pixels.mean(axis=0), *pixels.std(axis=0), mask.mean()]


if __name__ == "__main__":
    data = ll.load_dataset(sys.argv[1])
    recipe = ll.make_recipe("resize", darker_than_edge, lesion_colour, LogisticRegression())
    network = nn.Sequential(
        nn.Conv2d(3, 16, 8, stride=8),
        nn.ReLU(),
        nn.AdaptiveMaxPool2d(1),
        nn.Flatten(),
        nn.Linear(16, len(data.classes)),
    )
    methods = {"my features": recipe, "my network": network, "paper": "color-texture-svm"}
    print(ll.compare(data, methods, epochs=10, options={"module.learning_rate": 0.01}))
