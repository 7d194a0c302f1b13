"""What people teach: example phrases for topics, and the names that topics may have."""

from sqlite3 import Connection

from sylbus.errors import InputError, LimitError
from sylbus.v1.archive_pb2 import Count, Lesson, Lessons

MOST_TOPIC_CHARACTERS = 100
MOST_LESSONS = 1000
MOST_PHRASES = 1000
MOST_PHRASE_CHARACTERS = 1000


def topic_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not 0 < len(name) <= MOST_TOPIC_CHARACTERS or not name.isprintable():
        raise InputError(f"a topic's name needs 1 to {MOST_TOPIC_CHARACTERS} printable characters")
    return "other" if name.lower() == "other" else name


def set_lesson(db: Connection, lesson: Lesson) -> None:
    topic = topic_name(lesson.topic)
    if len(lesson.phrases) > MOST_PHRASES or any(
        len(phrase) > MOST_PHRASE_CHARACTERS for phrase in lesson.phrases
    ):
        raise LimitError(
            f"a topic takes at most {MOST_PHRASES:,} phrases, "
            f"each of at most {MOST_PHRASE_CHARACTERS:,} characters"
        )
    tidy = (" ".join(phrase.split()) for phrase in lesson.phrases)
    phrases = list(dict.fromkeys(filter(None, tidy)))
    db.execute("DELETE FROM lessons WHERE topic = ?", [topic])
    if phrases:
        if db.execute("SELECT count(*) FROM lessons").fetchone()[0] >= MOST_LESSONS:
            raise LimitError(f"at most {MOST_LESSONS:,} topics can have phrases")
        record = Lesson(topic=topic, phrases=phrases).SerializeToString()
        db.execute("INSERT INTO lessons VALUES (?, ?)", (topic, record))


def list_lessons(db: Connection) -> Lessons:
    lessons = db.execute("SELECT lesson FROM lessons ORDER BY topic").fetchall()
    corrections = db.execute(
        "SELECT topic, count(*) FROM calls INDEXED BY if_corrected WHERE corrected != '' "
        "GROUP BY topic"
    )
    return Lessons(
        lessons=[Lesson.FromString(record) for (record,) in lessons],
        corrections=[Count(value=topic, calls=calls) for topic, calls in corrections],
    )
