"""Options for a tiny untrained network, so that no test downloads anything."""

TINY = {
    "network.encoder": "test_efficientnet",
    "network.pretrained": False,
    "network.size": [64, 96],
    "network.batch_size": 8,
    "network.learning_rate": 0.005,
}
