from collections import defaultdict

from django.db import migrations, models

from cranfield.languages import get_base_language


def fill_topic_languages(apps, schema_editor):
    """Assume that each assessor judged by the text that their screen opens on."""
    database = schema_editor.connection.alias
    judgments = apps.get_model('assessments', 'Judgment').objects.using(database)
    judgments = judgments.exclude(seat='adjudicator')
    texts = apps.get_model('campaign', 'TopicText').objects.using(database)
    roles = apps.get_model('campaign', 'Role').objects.using(database).filter(kind='assessor')
    assessor_languages = {(role.campaign_id, role.user_id): role.languages for role in roles}
    final_languages = defaultdict(list)
    for topic, language in texts.filter(state='final').values_list('topic', 'language'):
        final_languages[topic].append(language)
    groups = judgments.values_list(
        'item__topic', 'item__language', 'assessor',
        'item__topic__original_language', 'item__topic__track__campaign',
    ).distinct()
    for topic, language, assessor, original, campaign in list(groups):
        preferred = [*assessor_languages.get((campaign, assessor), []), language, original]
        bases = [get_base_language(code) for code in preferred]
        *_rank, topic_language = min(
            (bases.index(get_base_language(code)), code not in preferred, code)
            for code in [original, *final_languages[topic]]
            if get_base_language(code) in bases
        )
        if topic_language != original:
            group = judgments.filter(item__topic=topic, item__language=language, assessor=assessor)
            group.update(topic_language=topic_language)


class Migration(migrations.Migration):

    dependencies = [
        ('assessments', '0002_longer_document_ids'),
        ('campaign', '0002_api_tokens'),
    ]

    operations = [
        migrations.AddField(
            model_name='assignment',
            name='has_new_items',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name='judgment',
            name='topic_language',
            field=models.CharField(blank=True, db_default='', default='', max_length=20),
        ),
        migrations.RunPython(fill_topic_languages, migrations.RunPython.noop),
    ]
