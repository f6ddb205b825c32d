"""Whose image this is: patient, exam and lesion, by one ordered rule.

A layout that the user named comes first, then the DICOM tags, the folders, and the file's name.
An image that none of them places stands alone.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from medviewer.base.text import tr_later
from medviewer.core.image import Subject
from medviewer.library.file_names import first_word, patients_in_names
from medviewer.library.ids import id_key
from medviewer.library.layout import AUTOMATIC, BY_NAME, Folder, numbering, read_folders
from medviewer.library.person import Person, name_people
from medviewer.library.words import day_in, is_lesion

FIRST_LESION = "1"


class Reason(StrEnum):
    ENTERED = tr_later("as entered")
    TAGS = tr_later("by its DICOM tags")
    FOLDER = tr_later("by its folder")
    FILE_NAME = tr_later("by its file name")
    ALONE = tr_later("nothing names its patient")


@dataclass(frozen=True, slots=True)
class Place:
    patient: str
    lesion: str
    pathology: str = ""
    """What a folder's name says, if anything."""
    exam_date: str = field(default="", compare=False)
    """YYYYMMDD, from the tags or from a folder's name."""
    reason: Reason = field(default=Reason.FOLDER, compare=False)
    home: str = field(default="", compare=False)
    """The path of the folder, or of the start of a file's name, that stands for the patient."""


def place_images(
    subjects: Mapping[str, Subject | None],
    layout: str = AUTOMATIC,
    diagnoses: Collection[str] = (),
    sorting: Collection[str] = (),
) -> dict[str, Place]:
    """`subjects` gives each image's relative path, with what its tags say."""
    parents = {name: name.rpartition("/")[0] for name in subjects}
    files = defaultdict(list)
    for name, parent in parents.items():
        files[parent].append(name)
    folders = read_folders(files, layout, diagnoses, sorting)
    people = {name: Person.of(one) for name, one in subjects.items() if one and layout == AUTOMATIC}
    names = name_people(people.values())
    tagged = {name: names[person] for name, person in people.items() if person in names}
    loose = [name for name in subjects if name not in tagged and not folders[parents[name]].patient]
    by_name = {name: first_word(name) for name in loose} if layout == BY_NAME else {}
    by_name = patients_in_names(loose, diagnoses) if layout == AUTOMATIC else by_name
    exams = _nameless_exams({name: subjects[name] for name in loose if name not in by_name})
    tagged |= exams if layout == AUTOMATIC else {}
    folder_of = {name: folders[parent] for name, parent in parents.items()}
    folder_of |= {
        name: Folder(parents[name] * (layout != BY_NAME), patient, "", folder_of[name].pathology)
        for name, patient in by_name.items()
    }
    untagged = {folder for name, folder in folder_of.items() if name not in tagged}
    owners = _sole_owners(tagged, folder_of)
    patients = _folder_patients(untagged, owners, names.values())
    days = {parent: _day(parent, folder) for parent, folder in folders.items()}
    places: dict[str, Place] = {}
    pictures: dict[tuple[str, Folder], Place] = {}  # One folder's are all in one place.
    for name, folder in folder_of.items():
        if not subjects[name] and (known := pictures.get((parents[name], folder))):
            places[name] = known
            continue
        subject, home = subjects[name], f"{folder.above}/{folder.patient}".lstrip("/")
        date = (subject and subject.study_date) or days[parents[name]]
        if name in tagged:
            # Below a patient, a scanner's folders are studies and series, unless named as lesions.
            levels = [folder.patient, *folder.lesion.split("/")]
            lesion = "/".join(filter(is_lesion, levels)) or folder.pathology
            home *= (folder.above, folder.patient) in owners
            patient, reason = tagged[name], Reason.TAGS
        else:
            lesion = folder.lesion or (folder.pathology if layout != AUTOMATIC else "")
            reason = Reason.FILE_NAME if name in by_name else Reason.FOLDER
            patient, reason = (patients[folder], reason) if folder.patient else (name, Reason.ALONE)
        places[name] = Place(patient, lesion or FIRST_LESION, folder.pathology, date, reason, home)
        if folder.patient and not subject:
            pictures[parents[name], folder] = places[name]
    return _numbered(places)


def _day(path: str, folder: Folder) -> str:
    levels = (level for level in reversed(path.split("/")) if level != folder.patient)
    return next(filter(None, map(day_in, levels)), "")


def _folder_patients(
    folders: Collection[Folder],
    owners: Mapping[tuple[str, str], str],
    tagged: Iterable[str],
) -> dict[Folder, str]:
    """P1 and P-01 are one person. GIST/001 and leiomyoma/001 are, as a rule, two."""
    groups: dict[str, dict[str, list[Folder]]] = defaultdict(lambda: defaultdict(list))
    for folder in sorted(folder for folder in folders if folder.patient):
        groups[id_key(folder.patient)][numbering(folder.above)].append(folder)
    spelt = {id_key(name): name for name in tagged}
    patients: dict[Folder, str] = {}
    for key, kinds in groups.items():
        for own in kinds.values():
            first = own[0]
            owned = {owners[f.above, f.patient] for f in own if (f.above, f.patient) in owners}
            name = spelt.get(key) or min(folder.patient for folder in own)
            name = f"{first.above}/{first.patient}".lstrip("/") if len(kinds) > 1 else name
            name = min(owned, default=name)
            patients |= {f: owners.get((f.above, f.patient), name) for f in own}
    return patients


def _nameless_exams(subjects: Mapping[str, Subject | None]) -> dict[str, str]:
    """The files of one exam show one patient, who is called after the first of them."""
    first: dict[str, str] = {}
    stated = {name: one.study_uid for name, one in subjects.items() if one and one.study_uid}
    return {name: first.setdefault(uid, name) for name, uid in sorted(stated.items())}


def _sole_owners(
    tagged: Mapping[str, str], folders: Mapping[str, Folder]
) -> dict[tuple[str, str], str]:
    """A picture in a patient's folder is theirs, if every DICOM file there is."""
    named = defaultdict(set)
    for name, patient in tagged.items():
        if folders[name].patient:
            named[folders[name].above, folders[name].patient].add(patient)
    return {key: min(patients) for key, patients in named.items() if len(patients) == 1}


def _numbered(places: dict[str, Place]) -> dict[str, Place]:
    """One spelling a lesion. It is named after its pathology only to tell it from other ones."""
    lesions: dict[str, dict[str, str]] = defaultdict(dict)
    for patient, lesion in sorted({(place.patient, place.lesion) for place in places.values()}):
        lesions[patient].setdefault(id_key(lesion), lesion)
    for name, place in places.items():
        own = lesions[place.patient]
        only = place.lesion == place.pathology and len(own) == 1
        if (lesion := FIRST_LESION if only else own[id_key(place.lesion)]) != place.lesion:
            places[name] = replace(place, lesion=lesion)
    return places
