"""The works that `methods.md` cites."""

_WORKS = {
    "HAM10000": "Tschandl P, Rosendahl C, Kittler H. The HAM10000 dataset, a large collection of "
    "multi-source dermatoscopic images of common pigmented skin lesions. Sci Data 2018;5:180161. "
    "doi:10.1038/sdata.2018.161",
    "ISIC 2017": "Codella NCF, et al. Skin lesion analysis toward melanoma detection: a challenge "
    "at the 2017 International Symposium on Biomedical Imaging. ISBI 2018:168-172. "
    "doi:10.1109/ISBI.2018.8363547",
    "ISIC 2020": "Rotemberg V, et al. A patient-centric dataset of images and metadata for "
    "identifying melanomas using clinical context. Sci Data 2021;8:34. "
    "doi:10.1038/s41597-021-00815-z",
    "MILK10k": "MILK study team. MILK10k. ISIC Archive, 2025. doi:10.34970/648456",
    "PAD-UFES-20": "Pacheco AGC, et al. PAD-UFES-20: a skin lesion dataset composed of patient "
    "data and clinical images collected from smartphones. Data Brief 2020;32:106221. "
    "doi:10.1016/j.dib.2020.106221",
    "Korn": "Korn EL, Graubard BI. Confidence intervals for proportions with small expected "
    "number of positive counts estimated from survey data. Surv Methodol 1998;24:193-201.",
    "Newcombe": "Newcombe RG. Confidence intervals for an effect size measure based on the "
    "Mann-Whitney statistic. Part 2: asymptotic methods and evaluation. Stat Med 2006;25:559-573. "
    "doi:10.1002/sim.2324",
    "Zou": "Zou GY, Donner A. Construction of confidence limits about effect measures: a general "
    "approach. Stat Med 2008;27:1693-1702. doi:10.1002/sim.3095",
    "Vickers": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating "
    "prediction models. Med Decis Making 2006;26:565-574. doi:10.1177/0272989X06295361",
    "Sadinle": "Sadinle M, Lei J, Wasserman L. Least ambiguous set-valued classifiers with bounded "
    "error levels. J Am Stat Assoc 2019;114:223-234. doi:10.1080/01621459.2017.1395341",
    "Collins": "Collins GS, Moons KGM, Dhiman P, et al. TRIPOD+AI statement: updated guidance for "
    "reporting clinical prediction models that use regression or machine learning methods. "
    "BMJ 2024;385:e078378. doi:10.1136/bmj-2023-078378",
}


class References:
    """Numbers the works in the order in which they are first cited."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def cite(self, name: str) -> str:
        """The mark to put after a word; empty for a collection that has no work here."""
        if name not in _WORKS:
            return ""
        return f" [{self._numbers.setdefault(name, len(self._numbers) + 1)}]"

    def listing(self) -> str:
        return "\n".join(f"{number}. {_WORKS[name]}" for name, number in self._numbers.items())
