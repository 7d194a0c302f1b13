"""Everything that Sylbus keeps in Redis, by name."""

# Work queues. An entry has the fields `call` and `data`, and is deleted once it is done.
UTTERANCES = "sylbus:utterances"  # Utterance with audio
TRANSCRIPTS = "sylbus:transcripts"  # Utterance with a transcript
SCORES = "sylbus:scores"  # Utterance with evidence; no data when a call starts or ends
RECORDS = "sylbus:records"  # Update
DELIVERIES = "sylbus:deliveries"  # Alert whose rule has a webhook
QUEUES = {
    "decoder": UTTERANCES,
    "scorer": TRANSCRIPTS,
    "aggregator": SCORES,
    "archive": RECORDS,
    "jobs": DELIVERIES,
}
GROUP = "workers"

# Streams that are trimmed by age.
EVENTS = "sylbus:events"  # Update, for any number of watchers
DEAD = "sylbus:dead"  # entries that were set aside

LIVE = "sylbus:live"  # calls without a final update yet, by start time
LEASES = "sylbus:leases"  # calls that have not ended, by when they time out
MODELS = "sylbus:models"  # version -> file
MODEL_INFO = "sylbus:models:info"  # version -> ModelInfo
MODEL_CHOICE = "sylbus:models:choice"  # which is active, and why
LINEAGE = "sylbus:models:lineage"  # a taught model's version -> JSON [its root, its examples]
RULES = "sylbus:rules"  # id -> Rule
RULES_REVISION = "sylbus:rules:revision"
MEMBERS = "sylbus:members"
SCRUB = "sylbus:scrub"


def call(call_id: str) -> str:
    return f"sylbus:call:{call_id}"


def member(member_id: str) -> str:
    return f"sylbus:member:{member_id}"
