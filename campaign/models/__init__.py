from campaign.models.accounts import ApiToken, RequestUser, SignInLink, User
from campaign.models.audit import AuditEvent
from campaign.models.campaigns import Campaign
from campaign.models.collections import Collection, DocumentBatch, DocumentFile, DocumentUpload
from campaign.models.imports import LoadRecord, TopicUpload
from campaign.models.jobs import Job
from campaign.models.mail import MailBody, MailDelivery
from campaign.models.qrels import QrelsVersion
from campaign.models.runtime_state import DeletionHold, Heartbeat, Installation
from campaign.models.slugs import FormerSlug
from campaign.models.teams import Acceptance, Agreement, Invitation, Role, Team
from campaign.models.topics import AnswerKey, Split, Topic, TopicComment, TopicImage, TopicText
from campaign.models.tracks import Task, Track

__all__ = [
    "Acceptance",
    "Agreement",
    "AnswerKey",
    "ApiToken",
    "AuditEvent",
    "Campaign",
    "Collection",
    "DeletionHold",
    "DocumentBatch",
    "DocumentFile",
    "DocumentUpload",
    "FormerSlug",
    "Heartbeat",
    "Installation",
    "Invitation",
    "Job",
    "LoadRecord",
    "MailBody",
    "MailDelivery",
    "RequestUser",
    "QrelsVersion",
    "Role",
    "SignInLink",
    "Split",
    "Task",
    "Team",
    "Topic",
    "TopicComment",
    "TopicImage",
    "TopicText",
    "TopicUpload",
    "Track",
    "User",
]
