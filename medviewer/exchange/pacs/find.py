"""Asking a server whether it is there, and which studies it holds."""

import re
from collections.abc import Iterator
from contextlib import closing
from io import BytesIO

from medviewer.base.errors import UsageError
from medviewer.base.progress import Cancel, never_cancel
from medviewer.base.text import tr
from medviewer.core.image import Subject
from medviewer.exchange.pacs.link import Link, linked
from medviewer.exchange.pacs.packing import identifier
from medviewer.exchange.pacs.query import Found, Query, Study, date_range
from medviewer.exchange.pacs.settings import PacsError, Server, plain
from medviewer.exchange.pacs.status import PENDING, SUCCESS, explain
from medviewer.exchange.pacs.syntaxes import FIND, IMPLICIT, VERIFICATION
from medviewer.formats.dicom.charset import settle_character_set
from medviewer.formats.dicom.header import subject_of, text_of
from medviewer.formats.dicom.safe_import import pydicom
from medviewer.library.person import Person

# isort: split
from pynetdicom.dimse_primitives import C_ECHO, C_FIND

MOST_STUDIES = 1000
_WANTED = (
    "StudyDate", "StudyTime", "AccessionNumber", "ModalitiesInStudy", "StudyDescription",
    "PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyInstanceUID",
    "NumberOfStudyRelatedInstances",
)  # fmt: skip
_UTF8 = "ISO_IR 192"
_CHINESE = {"GB18030": "gb18030", "GBK": "gbk", "\\ISO 2022 IR 58": "gb2312", "": "gb18030"}
"""The last is for servers that hold GBK and know of no character sets."""
_HAN = "[\u3400-\u9fff\U00020000-\U0003ffff]"

Keys = dict[str, str]


class SearchRefusedError(PacsError):
    """The server is there, but does not answer this search."""


def echo(server: Server, cancel: Cancel = never_cancel) -> None:
    request = C_ECHO()
    request.AffectedSOPClassUID = VERIFICATION
    with linked(server, [(VERIFICATION, (IMPLICIT,))], cancel) as link:
        if not (context := link.context(VERIFICATION, IMPLICIT)):
            text = tr("{server} answers, but does not allow this computer to test it (C-ECHO).")
            raise PacsError(text.format(server=server.label))
        *_, answer = link.ask(request, context)
    if answer.Status != SUCCESS:
        text = tr("{server} refused the test: {reason}.")
        raise PacsError(text.format(server=server.label, reason=explain(answer.Status)))


def find_studies(server: Server, query: Query, cancel: Cancel = never_cancel) -> Found:
    """Newest first."""
    first, last = date_range(query.date)
    keys = {
        "PatientID": plain(query.patient_id),
        "AccessionNumber": plain(query.accession),
        "StudyDate": first if first == last else f"{first}-{last}",
    }
    spellings = [keys | {"PatientName": name} for name in _name_patterns(query.name)]
    # Few servers match a list of modalities.
    answers = [
        _search(server, [one | {"ModalitiesInStudy": modality} for one in spellings], cancel)
        for modality in query.modalities or [""]
    ]
    warnings = list(dict.fromkeys(text for found in answers for text in found.warnings))
    # A server may ignore an optional key, or read a character that it lacks as a wildcard.
    studies = [*{x.uid: x for found in answers for x in found.studies if _fits(x, query)}.values()]
    if studies and (letters := re.findall(_HAN, query.name)):
        if any(re.search(_HAN, study.patient_name) for study in studies):
            studies = [x for x in studies if all(letter in x.patient_name for letter in letters)]
        else:
            text = tr("{server} answered with no Chinese characters. Check each patient's id.")
            warnings.append(text.format(server=server.label))
    return Found(tuple(sorted(studies, key=lambda x: x.date, reverse=True)), tuple(warnings))


def find_priors(server: Server, subject: Subject, cancel: Cancel = never_cancel) -> Found:
    """The patient's other studies. One under the same id that names somebody else is left out."""
    person = Person.of(subject)
    if not person.id:
        raise UsageError(tr("This exam has no patient id, so its priors cannot be looked up."))
    found = _search(server, [{"PatientID": subject.patient_id}], cancel)
    others = [x for x in found.studies if x.patient_id == person.id and x.uid != subject.study_uid]
    own = [study for study in others if person.is_surely(Person.of(study.subject))]
    warnings = found.warnings
    if len(own) < len(others):
        text = tr("Exams left out, with this id but another name, birth date or sex: {count}")
        warnings += (text.format(count=len(others) - len(own)),)
    return Found(tuple(sorted(own, key=lambda study: study.date, reverse=True)), warnings)


def find_study(server: Server, study_uid: str, cancel: Cancel = never_cancel) -> Study | None:
    found = _search(server, [{"StudyInstanceUID": study_uid, "SOPClassesInStudy": ""}], cancel)
    return next((study for study in found.studies if study.uid == study_uid), None)


def _search(server: Server, spellings: list[Keys], cancel: Cancel) -> Found:
    """Servers differ in letter case and character set, so each is tried until one finds some."""
    refusals, answered = [], False
    with linked(server, [(FIND, (IMPLICIT,))], cancel) as link:
        if not (context := link.context(FIND, IMPLICIT)):
            text = tr("{server} does not allow this computer to search (C-FIND).")
            raise SearchRefusedError(text.format(server=server.label))
        for keys in spellings:
            for encoded in _encodings(keys):
                try:
                    found = _ask(link, context, encoded, server)
                except SearchRefusedError as refusal:
                    refusals.append(refusal)
                    continue
                if found.studies:
                    return found
                answered = True
                if "".join(keys.values()).isascii():
                    break
    if not answered:
        raise refusals[0]
    return Found(())


def _ask(link: Link, context: int, encoded: dict[str, bytes], server: Server) -> Found:
    request = C_FIND()
    request.AffectedSOPClassUID = FIND
    wanted = dict.fromkeys(_WANTED, b"") | {"QueryRetrieveLevel": b"STUDY"}
    request.Identifier = identifier(wanted | encoded)
    studies: dict[str, Study] = {}
    with closing(link.ask(request, context)) as answers:
        for number, answer in enumerate(answers):
            if answer.Status not in PENDING:
                break
            if number == MOST_STUDIES:
                text = tr("Only the first {count:,} exams are listed. Narrow the search.")
                return Found(tuple(studies.values()), (text.format(count=MOST_STUDIES),))
            study = _study_in(answer.Identifier, server)
            studies.setdefault(study.uid, study)
    if answer.Status == SUCCESS:
        return Found(tuple(studies.values()))
    names = {"server": server.label, "reason": explain(answer.Status, answer.ErrorComment)}
    if not studies:
        raise SearchRefusedError(tr("{server} refused the search: {reason}.").format(**names))
    text = tr("The list is not complete, since {server} stopped the search: {reason}.")
    return Found(tuple(studies.values()), (text.format(**names),))


def _study_in(encoded: BytesIO, server: Server) -> Study:
    try:
        answer = pydicom.filereader.read_dataset(BytesIO(encoded.getvalue()), True, True)
        settle_character_set(answer)
    except Exception as error:
        text = tr("{server} gave an answer that makes no sense.")
        raise PacsError(text.format(server=server.label)) from error
    modalities, classes = (
        tuple(filter(None, map(str.strip, text_of(answer, keyword).split("\\"))))
        for keyword in ("ModalitiesInStudy", "SOPClassesInStudy")
    )
    count = text_of(answer, "NumberOfStudyRelatedInstances")
    images = int(count) if count.isdecimal() else None
    return Study(
        subject_of(answer), text_of(answer, "AccessionNumber"), modalities, images, classes
    )


def _name_patterns(typed: str) -> list[str]:
    """张三 is also 张^三 and Zhang^San=张^三; zhang san is also ZHANG^SAN and ZHANGSAN."""
    name = plain(typed)
    if name and not re.search(r"[*?]", name):
        parts = re.findall(rf"{_HAN}|(?:(?!{_HAN})[^\s,^=\\·])+", name)
        name = "*" * bool(re.search(_HAN, name)) + "*".join(parts) + "*"
    return list(dict.fromkeys((name, name.upper(), name.title())))


def _encodings(keys: Keys) -> Iterator[dict[str, bytes]]:
    text = "".join(keys.values())
    others = _CHINESE if re.search(_HAN, text) else {"ISO_IR 100": "latin-1"}
    for term, codec in ({_UTF8: "utf-8"} | ({"": "ascii"} if text.isascii() else others)).items():
        try:
            encoded = {key: value.encode(codec) for key, value in keys.items()}
        except UnicodeError:
            continue
        if "2022" in term:
            encoded = {
                key: re.sub(rb"[\x80-\xff]+", b"\x1b$)A\\g<0>", value)
                for key, value in encoded.items()
            }
        yield encoded | ({"SpecificCharacterSet": term.encode()} if term else {})


def _fits(study: Study, query: Query) -> bool:
    first, last = date_range(query.date)
    if study.date and not first <= study.date <= (last or study.date):
        return False
    wanted = query.modalities
    return not (wanted and study.modalities) or not set(wanted).isdisjoint(study.modalities)
