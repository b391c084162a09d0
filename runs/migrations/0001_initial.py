import django.db.models.deletion
import runs.models.releases
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('campaign', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Dictionary',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=255)),
                ('sha256', models.CharField(max_length=64)),
                ('file', models.FileField(upload_to='')),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.task')),
            ],
        ),
        migrations.CreateModel(
            name='Export',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('collection', 'The test collection'), ('pages', 'The released leaderboards, as static pages')], default='collection', max_length=10)),
                ('with_names', models.BooleanField(default=False, help_text='Otherwise a task that was released anonymously keeps its random names.', verbose_name='real names in anonymous tasks')),
                ('file', models.FileField(upload_to='')),
                ('size', models.PositiveBigIntegerField()),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('campaign', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.campaign')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='Release',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('split', models.CharField(choices=[('test', 'Test'), ('training', 'Training')], default='test', max_length=10)),
                ('audience', models.CharField(choices=[('team', 'Each team sees its own runs'), ('participants', 'All participants'), ('public', 'The public')], max_length=15, verbose_name='audience')),
                ('with_qrels', models.BooleanField(default=False, verbose_name='release the qrels too')),
                ('is_anonymous', models.BooleanField(default=False, verbose_name='anonymous')),
                ('secret', models.CharField(default=runs.models.releases.generate_release_secret, editable=False, max_length=32)),
                ('reference', models.JSONField(blank=True, editable=False, null=True)),
                ('note', models.CharField(blank=True, max_length=300, verbose_name='note')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.task')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(blank=True, max_length=200, verbose_name='name')),
                ('topic_language', models.CharField(max_length=20, verbose_name='topic language')),
                ('topic_fields', models.CharField(blank=True, choices=[('T', 'Title (T)'), ('TD', 'Title and description (TD)'), ('TDN', 'Title, description and narrative (TDN)')], max_length=3, verbose_name='topic fields')),
                ('construction', models.CharField(choices=[('automatic', 'Automatic'), ('manual', 'Manual')], default='automatic', max_length=10, verbose_name='queries')),
                ('modality', models.CharField(choices=[('text', 'Text'), ('visual', 'Visual'), ('audio', 'Audio'), ('mixed', 'Mixed')], default='text', max_length=10, verbose_name='modality')),
                ('query_ms', models.FloatField(blank=True, null=True, verbose_name='time per query, in ms')),
                ('description', models.TextField(blank=True, max_length=5000, verbose_name='description')),
                ('code_url', models.URLField(blank=True, max_length=500, verbose_name='link to the code')),
                ('answers', models.JSONField(blank=True, default=dict)),
                ('origin', models.CharField(choices=[('submitted', 'Submitted'), ('baseline', 'Baseline'), ('fused', 'Fused')], default='submitted', max_length=10)),
                ('is_late', models.BooleanField(default=False)),
                ('names_secret_topics', models.BooleanField(default=False)),
                ('state', models.CharField(choices=[('standing', 'Standing'), ('withdrawn', 'Withdrawn'), ('replaced', 'Replaced')], default='standing', max_length=10)),
                ('priority', models.PositiveIntegerField(default=1)),
                ('tag', models.TextField(blank=True)),
                ('ranking', models.FileField(upload_to='')),
                ('lines', models.PositiveIntegerField()),
                ('topics', models.PositiveIntegerField()),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.task')),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.team')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='ReleasedRun',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('team_name', models.CharField(max_length=200)),
                ('release', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='runs.release')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='runs.run')),
            ],
        ),
        migrations.AddField(
            model_name='release',
            name='runs',
            field=models.ManyToManyField(related_name='releases', through='runs.ReleasedRun', to='runs.run'),
        ),
        migrations.CreateModel(
            name='Recipe',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('settings', models.JSONField()),
                ('parts', models.JSONField(default=list)),
                ('fingerprint', models.CharField(max_length=64)),
                ('run', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='recipe', to='runs.run')),
            ],
        ),
        migrations.CreateModel(
            name='Scoring',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('settings', models.JSONField()),
                ('fingerprint', models.CharField(max_length=64)),
                ('qrels', models.FileField(upload_to='')),
                ('topics', models.PositiveIntegerField()),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.task')),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.qrelsversion')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='ScoreSheet',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('file', models.FileField(upload_to='')),
                ('scoring', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='sheets', to='runs.scoring')),
            ],
        ),
        migrations.CreateModel(
            name='Score',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('means', models.JSONField()),
                ('judged', models.FloatField(default=1)),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='scores', to='runs.run')),
                ('sheet', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='scores', to='runs.scoresheet')),
                ('scoring', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='scores', to='runs.scoring')),
            ],
        ),
        migrations.AddField(
            model_name='release',
            name='scoring',
            field=models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='releases', to='runs.scoring'),
        ),
        migrations.CreateModel(
            name='StoredIndex',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=64, unique=True)),
                ('language', models.CharField(blank=True, max_length=20)),
                ('indexing', models.JSONField(default=dict)),
                ('file', models.FileField(upload_to='')),
                ('size', models.PositiveBigIntegerField()),
                ('batches', models.ManyToManyField(related_name='+', to='campaign.documentbatch')),
            ],
        ),
        migrations.CreateModel(
            name='Submission',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(blank=True, max_length=200, verbose_name='name')),
                ('topic_language', models.CharField(max_length=20, verbose_name='topic language')),
                ('topic_fields', models.CharField(blank=True, choices=[('T', 'Title (T)'), ('TD', 'Title and description (TD)'), ('TDN', 'Title, description and narrative (TDN)')], max_length=3, verbose_name='topic fields')),
                ('construction', models.CharField(choices=[('automatic', 'Automatic'), ('manual', 'Manual')], default='automatic', max_length=10, verbose_name='queries')),
                ('modality', models.CharField(choices=[('text', 'Text'), ('visual', 'Visual'), ('audio', 'Audio'), ('mixed', 'Mixed')], default='text', max_length=10, verbose_name='modality')),
                ('query_ms', models.FloatField(blank=True, null=True, verbose_name='time per query, in ms')),
                ('description', models.TextField(blank=True, max_length=5000, verbose_name='description')),
                ('code_url', models.URLField(blank=True, max_length=500, verbose_name='link to the code')),
                ('answers', models.JSONField(blank=True, default=dict)),
                ('origin', models.CharField(choices=[('submitted', 'Submitted'), ('baseline', 'Baseline'), ('fused', 'Fused')], default='submitted', max_length=10)),
                ('is_late', models.BooleanField(default=False)),
                ('names_secret_topics', models.BooleanField(default=False)),
                ('arrived_at', models.DateTimeField()),
                ('file_name', models.CharField(max_length=255)),
                ('upload', models.FileField(blank=True, upload_to='')),
                ('sha256', models.CharField(max_length=64)),
                ('size', models.PositiveBigIntegerField()),
                ('is_dry_run', models.BooleanField(default=False)),
                ('is_exempt', models.BooleanField(default=False)),
                ('state', models.CharField(choices=[('checking', 'Being checked'), ('accepted', 'Accepted'), ('rejected', 'Rejected'), ('failed', 'Could not be checked')], default='checking', max_length=10)),
                ('report', models.JSONField(blank=True, default=dict)),
                ('replaces', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='replacements', to='runs.run')),
                ('submitted_by', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.task')),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.team')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.AddField(
            model_name='run',
            name='submission',
            field=models.OneToOneField(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='run', to='runs.submission'),
        ),
        migrations.CreateModel(
            name='Entry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('extended_to', models.DateTimeField(blank=True, null=True, verbose_name='extended deadline')),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.task')),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.team')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('task', 'team'), name='one_entry')],
            },
        ),
        migrations.AddConstraint(
            model_name='scoring',
            constraint=models.UniqueConstraint(fields=('task', 'fingerprint'), name='one_scoring'),
        ),
        migrations.AddConstraint(
            model_name='score',
            constraint=models.UniqueConstraint(fields=('scoring', 'run'), name='one_score'),
        ),
        migrations.AddConstraint(
            model_name='release',
            constraint=models.UniqueConstraint(fields=('task', 'number'), name='release_number'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(condition=models.Q(('state', 'standing')), fields=('task', 'team', 'name'), name='run_name'),
        ),
    ]
