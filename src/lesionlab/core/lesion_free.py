"""Classes that have no single lesion to outline, such as healthy skin or a rash."""

import re
from collections.abc import Sequence

from lesionlab.core.classes import class_key, usually_concerning

# A bare "normal" is not here, since it often names ordinary moles.
_NO_SINGLE_LESION = re.compile(
    r"\b(healthy|(normal|clear|bare|unaffected) ?skin|(no|non|without) ?lesions?|lesion free)\b"
    r"|\b(rash(es)?|exanthem\w*|acne|eczema|psoriasis|\w*dermatitis|rosacea|urticaria|hives)\b"
    r"|\b(tinea|ringworm|scabies|impetigo|measles|\w*pox|vitiligo|melasma|lichen planus)\b"
)
_LESION = re.compile(r"\b(nev(us|i)|moles?|keratos[ei]s|scars?|cysts?)\b")


def usually_lesion_free(classes: Sequence[str]) -> list[str]:
    """
    >>> usually_lesion_free(["Healthy_skin", "benign", "acne scar", "Atopic dermatitis", "normal"])
    ['Healthy_skin', 'Atopic dermatitis']
    """
    return [
        name
        for name in classes
        if _NO_SINGLE_LESION.search(key := class_key(name).replace("-", " "))
        and not (_LESION.search(key) or usually_concerning([name]))
    ]
