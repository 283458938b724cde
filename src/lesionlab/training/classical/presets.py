"""The papers' classifiers as scikit-learn estimators on standardised features."""

from functools import partial
from typing import Any

from imblearn.ensemble import RUSBoostClassifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from lesionlab.runtime.classical import inverse_square

_LEARNERS = 30


def make_preset(name: str, features: int, examples: int, seed: int) -> Any:
    def tree(splits: int) -> Any:
        return DecisionTreeClassifier(max_leaf_nodes=splits + 1, random_state=seed)

    def knn(k: int, **settings: Any) -> Any:
        return KNeighborsClassifier(min(k, examples), algorithm="brute", **settings)

    def subspace(learner: Any) -> Any:
        return BaggingClassifier(
            learner,
            _LEARNERS,
            max_features=max(1, features // 2),
            bootstrap=False,
            random_state=seed,
        )

    svm = partial(SVC, break_ties=True)
    boosting = {"n_estimators": _LEARNERS, "learning_rate": 0.1, "random_state": seed}
    return {
        "fine-tree": tree(100),
        "medium-tree": tree(20),
        "coarse-tree": tree(4),
        "linear-svm": svm(kernel="poly", degree=1, gamma=1.0),
        "quadratic-svm": svm(kernel="poly", degree=2, coef0=1, gamma=1 / features),
        "cubic-svm": svm(kernel="poly", degree=3, coef0=1, gamma=1 / features),
        "fine-gaussian-svm": svm(gamma=16 / features),
        "medium-gaussian-svm": svm(gamma=1 / features),
        "coarse-gaussian-svm": svm(gamma=1 / (16 * features)),
        "fine-knn": knn(1),
        "medium-knn": knn(10),
        "coarse-knn": knn(100),
        "cosine-knn": knn(10, metric="cosine"),
        "cubic-knn": knn(10, p=3),
        "weighted-knn": knn(10, weights=inverse_square),
        "boosted-trees": AdaBoostClassifier(tree(20), **boosting),
        "bagged-trees": RandomForestClassifier(_LEARNERS, max_features=None, random_state=seed),
        "subspace-discriminant": subspace(LinearDiscriminantAnalysis()),
        "subspace-knn": subspace(knn(1)),
        "rusboosted-trees": RUSBoostClassifier(tree(20), **boosting),
        "mlp": MLPClassifier((64,), alpha=0.1, max_iter=300, random_state=seed),
        "random-forest": RandomForestClassifier(100, random_state=seed),
        "naive-bayes": GaussianNB(var_smoothing=1e-3),
        "logistic-regression": LogisticRegression(max_iter=1000),
        "weighted-hinge-svm": LinearSVC(C=0.003, class_weight="balanced", random_state=seed),
        "plain-hinge-svm": LinearSVC(C=0.003, random_state=seed),
        "softmax": LogisticRegression(C=0.03, class_weight="balanced", max_iter=1000),
    }[name]
