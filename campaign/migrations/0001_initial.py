import campaign.models.tracks
import campaign.common.time_zones
import django.core.serializers.json
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='User',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('password', models.CharField(max_length=128, verbose_name='password')),
                ('last_login', models.DateTimeField(blank=True, null=True, verbose_name='last login')),
                ('email', models.EmailField(max_length=254, unique=True, verbose_name='e-mail address')),
                ('name', models.CharField(max_length=200, verbose_name='name')),
                ('is_admin', models.BooleanField(default=False, help_text='Creates campaigns, and is an organizer of every campaign on the site.', verbose_name='site administrator')),
                ('is_active', models.BooleanField(default=True)),
                ('joined_at', models.DateTimeField(auto_now_add=True)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Campaign',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('title', models.CharField(max_length=200, verbose_name='title')),
                ('slug', models.SlugField(help_text='Used in addresses and commands: clef-2027.', unique=True, verbose_name='short name')),
                ('summary', models.CharField(blank=True, max_length=300, verbose_name='summary')),
                ('guidelines', models.TextField(blank=True, help_text="Shown on the campaign's page. Markdown works.", verbose_name='guidelines')),
                ('is_public', models.BooleanField(default=False, help_text="Anyone can see the campaign's page. Topics, runs and scores stay hidden.", verbose_name='public')),
                ('registration', models.CharField(choices=[('closed', 'By invitation only'), ('approval', 'Teams register, and an organizer approves them'), ('open', 'Any team can register')], default='closed', max_length=10, verbose_name='registration')),
                ('time_zone', models.CharField(default='UTC', help_text='Times are shown in it, and daily quotas follow its days.', max_length=60, validators=[campaign.common.time_zones.validate_time_zone], verbose_name='time zone')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='DeletionHold',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('until', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='Installation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('identity', models.UUIDField(default=uuid.uuid4)),
                ('key_digest', models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name='Agreement',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('version', models.PositiveIntegerField(default=1)),
                ('text', models.TextField(blank=True, verbose_name='text')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('campaign', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='agreements', to='campaign.campaign')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='Collection',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('title', models.CharField(blank=True, max_length=200, verbose_name='title')),
                ('slug', models.SlugField(help_text='Used in addresses: news-de.', verbose_name='short name')),
                ('language', models.CharField(help_text='Of the documents that do not name their own.', max_length=20, verbose_name='language')),
                ('id_prefix', models.CharField(blank=True, help_text='Put before every document id, where two collections would share ids.', max_length=50, verbose_name='id prefix')),
                ('is_restricted', models.BooleanField(default=True, help_text='Only organizers and assigned assessors see documents. Otherwise teams too.', verbose_name='restricted')),
                ('size', models.PositiveBigIntegerField(default=0, editable=False)),
                ('size_by_language', models.JSONField(blank=True, default=dict, editable=False)),
                ('campaign', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='collections', to='campaign.campaign')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='DocumentBatch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=255)),
                ('sha256', models.CharField(max_length=64)),
                ('size', models.PositiveBigIntegerField()),
                ('size_by_language', models.JSONField(default=dict)),
                ('index', models.FileField(upload_to='')),
                ('media_index', models.FileField(blank=True, upload_to='')),
                ('media_files', models.PositiveBigIntegerField(default=0)),
                ('has_text', models.BooleanField(default=False)),
                ('has_images', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('collection', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='batches', to='campaign.collection')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='DocumentFile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('documents', 'Documents'), ('media', 'Media')], max_length=10)),
                ('first_group', models.PositiveIntegerField()),
                ('file', models.FileField(upload_to='')),
                ('batch', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='files', to='campaign.documentbatch')),
            ],
        ),
        migrations.CreateModel(
            name='DocumentUpload',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('file', models.FileField(upload_to='')),
                ('collection', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='uploads', to='campaign.collection')),
            ],
        ),
        migrations.CreateModel(
            name='FormerModel',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('campaign', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='former_models', to='campaign.campaign')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Heartbeat',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('worker', models.CharField(max_length=300)),
                ('queue', models.CharField(choices=[('checks', 'Checks'), ('scoring', 'Scoring'), ('bulk', 'Bulk')], max_length=10)),
                ('seen_at', models.DateTimeField()),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('worker', 'queue'), name='one_heartbeat')],
            },
        ),
        migrations.CreateModel(
            name='SignInLink',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('purpose', models.CharField(choices=[('first-organizer', 'First Organizer'), ('sign-in', 'Sign In'), ('reset-password', 'Reset Password')], max_length=20)),
                ('digest', models.CharField(max_length=64, unique=True)),
                ('expires_at', models.DateTimeField()),
                ('used_at', models.DateTimeField(blank=True, null=True)),
                ('made_by', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('user', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='links', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Team',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, verbose_name='name')),
                ('affiliation', models.CharField(blank=True, max_length=200, verbose_name='affiliation')),
                ('state', models.CharField(choices=[('pending', 'Awaiting approval'), ('approved', 'Approved'), ('declined', 'Declined')], default='approved', max_length=10)),
                ('is_organizers', models.BooleanField(default=False, editable=False)),
                ('campaign', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='teams', to='campaign.campaign')),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Topic',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('identifier', models.CharField(max_length=512, verbose_name='id')),
                ('split', models.CharField(choices=[('test', 'Test'), ('training', 'Training')], default='test', max_length=10, verbose_name='split')),
                ('state', models.CharField(choices=[('proposed', 'Proposed'), ('accepted', 'Accepted'), ('rejected', 'Rejected')], default='accepted', max_length=10, verbose_name='state')),
                ('original_language', models.CharField(max_length=20, verbose_name='original language')),
                ('question_type', models.CharField(choices=[('F', 'Factoid'), ('D', 'Definition'), ('T', 'Temporally restricted')], default='F', max_length=1, verbose_name='type')),
                ('revision', models.PositiveIntegerField(default=1, editable=False)),
                ('author', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='AnswerKey',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('language', models.CharField(max_length=20)),
                ('answers', models.JSONField(default=list)),
                ('patterns', models.JSONField(default=list)),
                ('has_none', models.BooleanField(default=False)),
                ('topic', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='keys', to='campaign.topic')),
            ],
            options={
                'ordering': ['topic_id', 'language'],
            },
        ),
        migrations.CreateModel(
            name='TopicComment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('text', models.TextField(verbose_name='comment')),
                ('decision', models.CharField(blank=True, choices=[('proposed', 'Proposed'), ('accepted', 'Accepted'), ('rejected', 'Rejected')], max_length=10)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('author', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('topic', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='comments', to='campaign.topic')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='TopicImage',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=255)),
                ('content_type', models.CharField(max_length=50)),
                ('file', models.FileField(upload_to='')),
                ('topic', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='images', to='campaign.topic')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='TopicText',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('language', models.CharField(max_length=20, verbose_name='language')),
                ('title', models.TextField(blank=True, verbose_name='title')),
                ('description', models.TextField(blank=True, verbose_name='description')),
                ('narrative', models.TextField(blank=True, verbose_name='narrative')),
                ('extra', models.JSONField(blank=True, default=dict)),
                ('state', models.CharField(choices=[('draft', 'Draft'), ('final', 'Final'), ('stale', 'Stale')], default='final', max_length=10, verbose_name='state')),
                ('version', models.PositiveIntegerField(default=1, editable=False)),
                ('original_version', models.PositiveIntegerField(default=1, editable=False)),
                ('was_final', models.BooleanField(default=False, editable=False)),
                ('topic', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='texts', to='campaign.topic')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Track',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('title', models.CharField(max_length=200, verbose_name='title')),
                ('slug', models.SlugField(help_text='Used in addresses: adhoc.', verbose_name='short name')),
                ('kind', models.CharField(choices=[('ranking', 'Ranked retrieval'), ('qa', 'Question answering')], default='ranking', max_length=10, verbose_name='kind')),
                ('grades', models.JSONField(default=campaign.models.tracks.get_binary_grades, verbose_name='grade scale')),
                ('pool_depth', models.PositiveIntegerField(default=100, help_text='How many documents of each run and topic are judged, unless a pool says so.', validators=[django.core.validators.MinValueValidator(1)], verbose_name='pool depth')),
                ('guidelines', models.TextField(blank=True, help_text='Shown on the judging screen. Markdown works.', verbose_name='guidelines for assessors')),
                ('topics_release_at', models.DateTimeField(blank=True, help_text='Teams see no test topic before then. Left empty, topics stay secret.', null=True, verbose_name='test topics are released')),
                ('training_release_at', models.DateTimeField(blank=True, null=True, verbose_name='training topics are released')),
                ('campaign', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tracks', to='campaign.campaign')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.AddField(
            model_name='topic',
            name='track',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='topics', to='campaign.track'),
        ),
        migrations.CreateModel(
            name='Task',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('title', models.CharField(max_length=200, verbose_name='title')),
                ('slug', models.SlugField(help_text='Used in addresses and commands: mono-de.', verbose_name='short name')),
                ('topic_languages', models.JSONField(default=list, verbose_name='topic languages')),
                ('only_topics', models.JSONField(blank=True, default=list, help_text="Topic ids, separated by blanks. Left empty, the task has all of the track's.", verbose_name='only these topics')),
                ('depth', models.PositiveIntegerField(default=1000, help_text='The most documents that a run may list for one topic.', validators=[django.core.validators.MinValueValidator(1)], verbose_name='depth')),
                ('measures', models.JSONField(default=campaign.models.tracks.get_default_measures, verbose_name='measures')),
                ('relevance_level', models.PositiveSmallIntegerField(default=1, help_text='The lowest grade that counts as relevant.', validators=[django.core.validators.MinValueValidator(1)], verbose_name='relevance level')),
                ('drop_topics_without_relevant', models.BooleanField(default=False, help_text='Otherwise such a topic scores 0 for every run, and counts.', verbose_name='leave out topics with no relevant document')),
                ('opens_at', models.DateTimeField(blank=True, help_text='Left empty, uploads open when the topics are released.', null=True, verbose_name='uploads open')),
                ('deadline', models.DateTimeField(blank=True, help_text='Left empty, uploads are taken until you release the results.', null=True, verbose_name='deadline')),
                ('quota', models.PositiveIntegerField(blank=True, help_text='Left empty, there is no limit.', null=True, verbose_name='runs per team')),
                ('daily_quota', models.PositiveIntegerField(blank=True, null=True, verbose_name='runs per team and day')),
                ('live_training_scores', models.BooleanField(default=False, help_text='Teams see scores on training topics at once. Test topics stay embargoed.', verbose_name='live leaderboard on training topics')),
                ('stays_open', models.BooleanField(default=False, help_text='After the deadline, runs are still taken and are marked as late.', verbose_name='stay open as a benchmark')),
                ('questions', models.JSONField(blank=True, default=list, help_text='Teams answer these when they upload. One question on each line.', verbose_name='questions about each run')),
                ('campaign', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tasks', to='campaign.campaign')),
                ('collections', models.ManyToManyField(related_name='tasks', to='campaign.collection', verbose_name='collections')),
                ('track', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tasks', to='campaign.track')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Role',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('organizer', 'Organizer'), ('coordinator', 'Coordinator'), ('assessor', 'Assessor'), ('member', 'Team member')], max_length=12, verbose_name='role')),
                ('languages', models.JSONField(blank=True, default=list, verbose_name='languages')),
                ('is_model', models.BooleanField(default=False, help_text='Qrels that are frozen with its judgments say so, as does every export.', verbose_name='a model judges through this account')),
                ('campaign', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='campaign.campaign')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL)),
                ('team', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, to='campaign.team')),
                ('track', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, to='campaign.track')),
            ],
            options={
                'ordering': ['pk'],
                'abstract': False,
                'default_related_name': 'roles',
            },
        ),
        migrations.CreateModel(
            name='QrelsVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('split', models.CharField(choices=[('test', 'Test'), ('training', 'Training')], default='test', max_length=10)),
                ('number', models.PositiveIntegerField()),
                ('is_provisional', models.BooleanField(default=False)),
                ('note', models.CharField(blank=True, max_length=300)),
                ('file', models.FileField(upload_to='')),
                ('judgments', models.PositiveIntegerField()),
                ('topics', models.PositiveIntegerField()),
                ('top_grade', models.IntegerField()),
                ('rule', models.CharField(choices=[('primary', 'Primary assessor'), ('majority', 'Majority'), ('highest', 'Highest grade'), ('lowest', 'Lowest grade')], max_length=20)),
                ('sources', models.JSONField(default=list)),
                ('pooled_runs', models.JSONField(default=dict)),
                ('left_out', models.JSONField(default=dict)),
                ('kept_unfinished', models.JSONField(default=dict)),
                ('question_types', models.JSONField(default=dict)),
                ('no_answer', models.JSONField(default=dict)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('track', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='qrels_versions', to='campaign.track')),
            ],
            options={
                'ordering': ['-number'],
            },
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('handler', models.CharField(max_length=60)),
                ('queue', models.CharField(choices=[('checks', 'Checks'), ('scoring', 'Scoring'), ('bulk', 'Bulk')], max_length=10)),
                ('arguments', models.JSONField(default=dict)),
                ('title', models.TextField()),
                ('link', models.TextField(blank=True)),
                ('key', models.CharField(max_length=200, null=True, unique=True)),
                ('state', models.CharField(choices=[('queued', 'Waiting'), ('running', 'Running'), ('done', 'Done'), ('refused', 'Refused'), ('failed', 'Failed')], default='queued', max_length=10)),
                ('attempts', models.PositiveIntegerField(default=0)),
                ('attempts_allowed', models.PositiveIntegerField(default=3)),
                ('free_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('done', models.PositiveBigIntegerField(default=0)),
                ('total', models.PositiveBigIntegerField(null=True)),
                ('result', models.JSONField(default=dict)),
                ('error', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('actor', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('campaign', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='jobs', to='campaign.campaign')),
                ('track', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='jobs', to='campaign.track')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='Invitation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('organizer', 'Organizer'), ('coordinator', 'Coordinator'), ('assessor', 'Assessor'), ('member', 'Team member')], max_length=12, verbose_name='role')),
                ('languages', models.JSONField(blank=True, default=list, verbose_name='languages')),
                ('email', models.EmailField(max_length=254, verbose_name='e-mail address')),
                ('name', models.CharField(blank=True, max_length=200, verbose_name='name')),
                ('digest', models.CharField(max_length=64, unique=True)),
                ('expires_at', models.DateTimeField()),
                ('accepted_at', models.DateTimeField(blank=True, null=True)),
                ('campaign', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='campaign.campaign')),
                ('invited_by', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('role', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='campaign.role')),
                ('team', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, to='campaign.team')),
                ('track', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, to='campaign.track')),
            ],
            options={
                'ordering': ['pk'],
                'abstract': False,
                'default_related_name': 'invitations',
            },
        ),
        migrations.CreateModel(
            name='Acceptance',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(auto_now_add=True)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='acceptances', to=settings.AUTH_USER_MODEL)),
                ('agreement', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='acceptances', to='campaign.agreement')),
            ],
            options={
                'ordering': ['pk'],
                'constraints': [models.UniqueConstraint(fields=('agreement', 'user'), name='accepted_once')],
            },
        ),
        migrations.CreateModel(
            name='AuditEvent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('action', models.CharField(max_length=60)),
                ('subject', models.TextField()),
                ('details', models.JSONField(default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder)),
                ('at', models.DateTimeField(auto_now_add=True)),
                ('actor', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('campaign', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='events', to='campaign.campaign')),
            ],
            options={
                'ordering': ['-pk'],
                'indexes': [models.Index(fields=['campaign', 'action'], name='campaign_au_campaig_15b819_idx')],
            },
        ),
        migrations.AddConstraint(
            model_name='collection',
            constraint=models.UniqueConstraint(fields=('campaign', 'slug'), name='collection_slug'),
        ),
        migrations.AddConstraint(
            model_name='team',
            constraint=models.UniqueConstraint(fields=('campaign', 'name'), name='team_name', violation_error_message='This campaign already has a team of that name.'),
        ),
        migrations.AddConstraint(
            model_name='answerkey',
            constraint=models.UniqueConstraint(fields=('topic', 'language'), name='one_key'),
        ),
        migrations.AddConstraint(
            model_name='topictext',
            constraint=models.UniqueConstraint(fields=('topic', 'language'), name='topic_language'),
        ),
        migrations.AddConstraint(
            model_name='track',
            constraint=models.UniqueConstraint(fields=('campaign', 'slug'), name='track_slug'),
        ),
        migrations.AddConstraint(
            model_name='topic',
            constraint=models.UniqueConstraint(fields=('track', 'identifier'), name='topic_id'),
        ),
        migrations.AddConstraint(
            model_name='task',
            constraint=models.UniqueConstraint(fields=('campaign', 'slug'), name='task_slug'),
        ),
        migrations.AddConstraint(
            model_name='role',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('kind', 'member'), ('team__isnull', False), ('track', None)), models.Q(('kind', 'coordinator'), ('team', None), ('track__isnull', False)), models.Q(('kind__in', ['organizer', 'assessor']), ('team', None), ('track', None)), _connector='OR'), name='role_team_and_track', violation_error_message='A member needs a team and a coordinator a track. Other roles take neither.'),
        ),
        migrations.AddConstraint(
            model_name='role',
            constraint=models.UniqueConstraint(fields=('user', 'team'), name='role_member'),
        ),
        migrations.AddConstraint(
            model_name='role',
            constraint=models.UniqueConstraint(fields=('user', 'track'), name='role_coordinator'),
        ),
        migrations.AddConstraint(
            model_name='role',
            constraint=models.UniqueConstraint(condition=models.Q(('team', None), ('track', None)), fields=('user', 'campaign', 'kind'), name='role_in_campaign'),
        ),
        migrations.AddConstraint(
            model_name='qrelsversion',
            constraint=models.UniqueConstraint(fields=('track', 'number'), name='qrels_number'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['state', 'queue'], name='campaign_jo_state_e6cd1d_idx'),
        ),
        migrations.AddConstraint(
            model_name='invitation',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('kind', 'member'), ('team__isnull', False), ('track', None)), models.Q(('kind', 'coordinator'), ('team', None), ('track__isnull', False)), models.Q(('kind__in', ['organizer', 'assessor']), ('team', None), ('track', None)), _connector='OR'), name='invitation_team_and_track', violation_error_message='A member needs a team and a coordinator a track. Other roles take neither.'),
        ),
    ]
