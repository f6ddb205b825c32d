"""The 1,032 feature names, spelled and ordered as in PyRadiomics, and those of the rim."""

import re
from collections.abc import Sequence

from medviewer.base.text import tr, tr_later

IMAGES = {
    "original": "",
    "wavelet-LH": tr_later("horizontal detail"),
    "wavelet-HL": tr_later("vertical detail"),
    "wavelet-HH": tr_later("diagonal detail"),
    "wavelet-LL": tr_later("smoothed"),
    "square": tr_later("squared"),
    "squareroot": tr_later("square root"),
    "logarithm": tr_later("logarithm"),
    "exponential": tr_later("exponential"),
    "gradient": tr_later("edges"),
    "lbp-2D": tr_later("local patterns"),
}

_FAMILY_TITLES = {
    "shape2D": tr_later("Shape"),
    "shape": tr_later("Shape"),
    "firstorder": tr_later("Brightness"),
    "glcm": tr_later("Pixel pairs"),
    "glrlm": tr_later("Runs"),
    "glszm": tr_later("Zones"),
    "gldm": tr_later("Like neighbours"),
    "ngtdm": tr_later("Local differences"),
}

_SHAPE = """Elongation MajorAxisLength MaximumDiameter MeshSurface MinorAxisLength Perimeter
    PerimeterSurfaceRatio PixelSurface Sphericity"""

_FAMILIES = {
    "firstorder": """10Percentile 90Percentile Energy Entropy InterquartileRange Kurtosis Maximum
        MeanAbsoluteDeviation Mean Median Minimum Range RobustMeanAbsoluteDeviation
        RootMeanSquared Skewness TotalEnergy Uniformity Variance""",
    "glcm": """Autocorrelation ClusterProminence ClusterShade ClusterTendency Contrast Correlation
        DifferenceAverage DifferenceEntropy DifferenceVariance Id Idm Idmn Idn Imc1 Imc2
        InverseVariance JointAverage JointEnergy JointEntropy MCC MaximumProbability SumAverage
        SumEntropy SumSquares""",
    "glrlm": """GrayLevelNonUniformity GrayLevelNonUniformityNormalized GrayLevelVariance
        HighGrayLevelRunEmphasis LongRunEmphasis LongRunHighGrayLevelEmphasis
        LongRunLowGrayLevelEmphasis LowGrayLevelRunEmphasis RunEntropy RunLengthNonUniformity
        RunLengthNonUniformityNormalized RunPercentage RunVariance ShortRunEmphasis
        ShortRunHighGrayLevelEmphasis ShortRunLowGrayLevelEmphasis""",
    "glszm": """GrayLevelNonUniformity GrayLevelNonUniformityNormalized GrayLevelVariance
        HighGrayLevelZoneEmphasis LargeAreaEmphasis LargeAreaHighGrayLevelEmphasis
        LargeAreaLowGrayLevelEmphasis LowGrayLevelZoneEmphasis SizeZoneNonUniformity
        SizeZoneNonUniformityNormalized SmallAreaEmphasis SmallAreaHighGrayLevelEmphasis
        SmallAreaLowGrayLevelEmphasis ZoneEntropy ZonePercentage ZoneVariance""",
    "gldm": """DependenceEntropy DependenceNonUniformity DependenceNonUniformityNormalized
        DependenceVariance GrayLevelNonUniformity GrayLevelVariance HighGrayLevelEmphasis
        LargeDependenceEmphasis LargeDependenceHighGrayLevelEmphasis
        LargeDependenceLowGrayLevelEmphasis LowGrayLevelEmphasis SmallDependenceEmphasis
        SmallDependenceHighGrayLevelEmphasis SmallDependenceLowGrayLevelEmphasis""",
    "ngtdm": "Busyness Coarseness Complexity Contrast Strength",
}

FEATURE_NAMES = (
    *(f"original_shape2D_{feature}" for feature in _SHAPE.split()),
    *(
        f"{image}_{family}_{feature}"
        for image in IMAGES
        for family, features in _FAMILIES.items()
        for feature in features.split()
    ),
)

RIM_TITLES = {
    "rim_Solidity": tr_later("Border: share of its hull filled"),
    "rim_Convexity": tr_later("Border: straightness"),
    "rim_DeepestNotch": tr_later("Border: deepest notch"),
    "rim_Roughness": tr_later("Border: roughness"),
    "rim_EllipseOverlap": tr_later("Border: likeness to an ellipse"),
    "rim_DepthOverWidth": tr_later("Border: depth over width"),
    "rim_Tilt": tr_later("Border: tilt of the long axis"),
    "rim_EdgeContrast": tr_later("Edge: contrast"),
    "rim_EdgeSharpness": tr_later("Edge: sharpness"),
    "rim_EdgeWeakest": tr_later("Edge: sharpness where it is weakest"),
    "rim_EdgeEvenness": tr_later("Edge: evenness"),
    "rim_InnerBand": tr_later("Rim: inner band against the core"),
    "rim_Halo": tr_later("Rim: halo"),
    "rim_Echogenicity": tr_later("Rim: lesion against the tissue around it"),
    "rim_Heterogeneity": tr_later("Rim: unevenness of the tissue around it"),
    "rim_Shadow": tr_later("Below: brightness against the tissue beside it"),
    "rim_BelowOverAbove": tr_later("Below: brightness against the tissue above"),
}
RIM_NAMES = tuple(RIM_TITLES)


def needing_scale(names: Sequence[str]) -> list[str]:
    """The features whose unit holds millimetres."""
    ratios = ("Elongation", "Sphericity", "Flatness")
    return [
        name
        for name in names
        if name.endswith("_TotalEnergy") or ("_shape" in name and not name.endswith(ratios))
    ]


def describe(name: str) -> str:
    """A feature's name in words: "Zones: zone entropy (edges)". Other names pass through."""
    if name in RIM_TITLES:
        return tr(RIM_TITLES[name])
    parts = name.split("_")
    if len(parts) != 3 or parts[1] not in _FAMILY_TITLES:
        return name
    image, family, feature = parts
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", feature).lower()
    text = f"{tr(_FAMILY_TITLES[family])}: {words}"
    return text if image == "original" else f"{text} ({tr(IMAGES.get(image, image))})"
