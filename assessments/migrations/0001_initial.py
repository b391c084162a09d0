import django.db.models.deletion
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
            name='PoolBuild',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('split', models.CharField(choices=[('test', 'Test'), ('training', 'Training')], default='test', max_length=10)),
                ('strategy', models.JSONField()),
                ('runs', models.JSONField(default=list)),
                ('added', models.PositiveIntegerField()),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('track', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.track')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='PoolItem',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('document', models.CharField(max_length=512)),
                ('answer', models.CharField(blank=True, db_default='', default='', max_length=500)),
                ('language', models.CharField(max_length=20)),
                ('order', models.IntegerField()),
                ('is_judged_twice', models.BooleanField(default=False)),
                ('was_judged_twice', models.BooleanField(db_default=False, default=False)),
                ('lot', models.PositiveSmallIntegerField(default=99)),
                ('topic', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.topic')),
            ],
        ),
        migrations.CreateModel(
            name='Judgment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('seat', models.CharField(choices=[('primary', 'Primary'), ('second', 'Second opinion'), ('adjudicator', 'Adjudicator')], max_length=12)),
                ('grade', models.SmallIntegerField(blank=True, null=True)),
                ('comment', models.TextField(blank=True)),
                ('passage', models.TextField(blank=True)),
                ('is_flagged', models.BooleanField(default=False)),
                ('key', models.UUIDField(unique=True)),
                ('is_current', models.BooleanField(default=True)),
                ('topic_revision', models.PositiveIntegerField()),
                ('seconds', models.FloatField(default=0)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('assessor', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('replaces', models.OneToOneField(blank=True, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='replaced_by', to='assessments.judgment')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='judgments', to='assessments.poolitem')),
            ],
        ),
        migrations.CreateModel(
            name='Assignment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('language', models.CharField(max_length=20)),
                ('seat', models.CharField(choices=[('primary', 'Primary'), ('second', 'Second opinion'), ('adjudicator', 'Adjudicator')], default='primary', max_length=12)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('done_at', models.DateTimeField(blank=True, null=True)),
                ('ended_at', models.DateTimeField(blank=True, null=True)),
                ('assessor', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('topic', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.topic')),
            ],
            options={
                'ordering': ['pk'],
                'constraints': [models.UniqueConstraint(condition=models.Q(('ended_at', None)), fields=('topic', 'language', 'seat'), name='one_holder'), models.UniqueConstraint(condition=models.Q(('ended_at', None)), fields=('topic', 'language', 'assessor'), name='one_seat')],
            },
        ),
        migrations.CreateModel(
            name='JudgmentImport',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('split', models.CharField(choices=[('test', 'Test'), ('training', 'Training')], default='test', max_length=10, verbose_name='split')),
                ('name', models.CharField(max_length=100, verbose_name='name of the source')),
                ('kind', models.CharField(choices=[('people', 'People'), ('model', 'A model')], default='people', max_length=10, verbose_name='judged by')),
                ('file', models.FileField(upload_to='')),
                ('sha256', models.CharField(max_length=64)),
                ('judgments', models.PositiveIntegerField()),
                ('topics', models.PositiveIntegerField()),
                ('report', models.JSONField(default=dict)),
                ('is_current', models.BooleanField(default=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('track', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.track')),
            ],
            options={
                'ordering': ['pk'],
                'constraints': [models.UniqueConstraint(condition=models.Q(('is_current', True)), fields=('track', 'split', 'name'), name='one_source')],
            },
        ),
        migrations.CreateModel(
            name='Pool',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('split', models.CharField(choices=[('test', 'Test'), ('training', 'Training')], default='test', max_length=10)),
                ('twice_percent', models.PositiveSmallIntegerField(default=0)),
                ('track', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.track')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('track', 'split'), name='one_pool')],
            },
        ),
        migrations.AddIndex(
            model_name='judgment',
            index=models.Index(condition=models.Q(('is_flagged', True)), fields=['item'], name='flagged'),
        ),
        migrations.AddIndex(
            model_name='poolitem',
            index=models.Index(fields=['topic', 'language', 'is_judged_twice'], name='seat_items'),
        ),
        migrations.AddConstraint(
            model_name='poolitem',
            constraint=models.UniqueConstraint(fields=('topic', 'document', 'answer'), name='pooled_once'),
        ),
        migrations.AddConstraint(
            model_name='judgment',
            constraint=models.UniqueConstraint(condition=models.Q(('is_current', True), models.Q(('seat', 'adjudicator'), _negated=True)), fields=('item', 'assessor'), name='one_current_judgment'),
        ),
        migrations.AddConstraint(
            model_name='judgment',
            constraint=models.UniqueConstraint(condition=models.Q(('is_current', True), ('seat', 'adjudicator')), fields=('item',), name='one_current_adjudication'),
        ),
    ]
