from pathlib import Path

from envsmith.projects.request import request_from_project


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def read(matrix, files, place=".", **options):
    write(files)
    return request_from_project(Path(place), matrix, **options)


def told(notes, code):
    """All that the notes of this code say."""
    notes = notes.leeway.notes if hasattr(notes, "leeway") else notes
    return "\n".join(line for note in notes if note.code == code for line in (note.message, *note.evidence))
