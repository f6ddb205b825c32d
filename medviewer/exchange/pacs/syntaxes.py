"""Which kinds of object, in which encodings, a C-GET offers to take.

The server can send only what was offered beforehand, one transfer syntax an offer, and an
association has room for 128. So the likeliest come first, and the rest in further rounds.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from medviewer.formats.dicom.safe_import import pydicom

uid = pydicom.uid
VERIFICATION = uid.UID("1.2.840.10008.1.1")
FIND, MOVE, GET = (uid.UID(f"1.2.840.10008.5.1.4.1.2.2.{number}") for number in (1, 2, 3))
IMPLICIT, EXPLICIT = uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian
DEFLATED, BIG_ENDIAN = uid.DeflatedExplicitVRLittleEndian, uid.ExplicitVRBigEndian
MOST_CONTEXTS = 128
Offer = tuple[str, tuple[str, ...]]
"""A SOP class, with the transfer syntaxes of which the server may choose one."""

# Uncompressed comes first, so that a server which takes the first offer loses nothing.
_PLAIN = ((EXPLICIT, IMPLICIT), (IMPLICIT,))
_STILL = (
    uid.JPEGLosslessSV1, uid.JPEGBaseline8Bit, uid.JPEG2000Lossless, uid.RLELossless,
    uid.JPEGLSLossless, uid.JPEG2000, uid.JPEGExtended12Bit, uid.JPEGLossless,
    uid.JPEGLSNearLossless, BIG_ENDIAN, DEFLATED, uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL, uid.HTJ2K,
)  # fmt: skip
_VIDEO = tuple(sorted(uid.MPEGTransferSyntaxes, key=lambda one: ("F" in one.keyword, one)))
TAKEN = frozenset((EXPLICIT, IMPLICIT, *uid.AllTransferSyntaxes)) - {
    one for one in uid.AllTransferSyntaxes if re.search("JPIP|SMPTE", one.keyword)
}
"""All that carry their pixels with them."""

_BY_MODALITY = {
    "US": "UltrasoundImage UltrasoundMultiFrameImage EnhancedUSVolume",
    "ES": "VLEndoscopicImage VideoEndoscopicImage",
    "CR": "ComputedRadiographyImage",
    "DX": "DigitalXRayImageStorageForPresentation DigitalXRayImageStorageForProcessing",
    "OT": "SecondaryCaptureImage MultiFrameTrueColorSecondaryCaptureImage",
    "DOC": "EncapsulatedPDF",
    "SR": "ComprehensiveSR Comprehensive3DSR EnhancedSR BasicTextSR",
    "SEG": "Segmentation",
    "CT": "CTImage EnhancedCTImage",
    "MR": "MRImage EnhancedMRImage",
    "XC": "VLPhotographicImage VideoPhotographicImage",
    "PR": "GrayscaleSoftcopyPresentationState",
    "KO": "KeyObjectSelectionDocument",
    "OP": "OphthalmicPhotography8BitImage",
    "MG": "DigitalMammographyXRayImageStorageForPresentation BreastTomosynthesisImage",
    "XA": "XRayAngiographicImage",
    "RF": "XRayRadiofluoroscopicImage",
    "NM": "NuclearMedicineImage",
    "PT": "PositronEmissionTomographyImage",
}
_RETIRED_ULTRASOUND = ("1.2.840.10008.5.1.4.1.1.6", "1.2.840.10008.5.1.4.1.1.3")
_ROUNDS = 4


def rounds_of_offers(classes: Sequence[str], modalities: Sequence[str]) -> Iterator[list[Offer]]:
    """`classes` and `modalities` are what the server says of the study, which may be nothing."""
    ranked = [
        ((place + 1) * (rank + 1), place, sop_class, syntaxes)
        for place, sop_class in enumerate(classes or _likely_classes(modalities))
        for rank, syntaxes in enumerate(_syntaxes_of(sop_class))
    ]
    offers = ((sop_class, syntaxes) for *_, sop_class, syntaxes in sorted(ranked))
    for _ in range(_ROUNDS):
        if own := list(islice(offers, MOST_CONTEXTS - 1)):
            yield own


def is_storage(sop_class: str) -> bool:
    """A maker's private class is taken too: one refusal can stop a scanner's whole job."""
    return uid.UID(sop_class).is_private or bool(
        re.search(r"Storage\b(?! Comm)", name_of(sop_class))
    )


def name_of(known: str) -> str:
    return uid.UID(known).name


def _likely_classes(modalities: Sequence[str]) -> list[str]:
    names = " ".join(_BY_MODALITY.get(one, "") for one in (*modalities, "OT", *_BY_MODALITY))
    likely = [getattr(uid, x if "Storage" in x else f"{x}Storage") for x in names.split()]
    every = [x for x in vars(uid).values() if isinstance(x, uid.UID) and x.type == "SOP Class"]
    return list(dict.fromkeys([*likely, *_RETIRED_ULTRASOUND, *filter(is_storage, every)]))


def _syntaxes_of(sop_class: str) -> list[tuple[str, ...]]:
    name = name_of(sop_class)
    still, video = ([(one,) for one in kind] for kind in (_STILL, _VIDEO))
    if name.startswith("Video"):
        return [*video[:7], *_PLAIN, *still, *video[7:]]
    if not re.search(r"Image|Volume|Segmentation|Map|Dose|^\d", name):
        return [*_PLAIN, (DEFLATED,), (BIG_ENDIAN,)]
    return [_PLAIN[0], *still[:3], _PLAIN[1], *still[3:], *(video * ("Multi-frame" in name))]
