import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('assessments', '0006_current_grades_index'),
        ('campaign', '0013_record_earlier_withdrawals'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name='pool',
            name='rejudge_imported',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name='poolbuild',
            name='is_deferred',
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name='poolitem',
            name='imported_grade',
            field=models.SmallIntegerField(blank=True, null=True),
        ),
        migrations.CreateModel(
            name='AdaptivePlan',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('split', models.CharField(choices=[('test', 'Test'), ('training', 'Training')], default='test', max_length=10)),
                ('state', models.CharField(choices=[('active', 'Active'), ('stopped', 'Stopped'), ('completed', 'Completed')], default='active', max_length=10)),
                ('candidates', models.FileField(upload_to='')),
                ('budget', models.PositiveIntegerField()),
                ('issued_count', models.PositiveIntegerField(default=0)),
                ('backlog_size', models.PositiveIntegerField(blank=True, null=True)),
                ('model_source', models.CharField(blank=True, max_length=100)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('track', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.track')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='AdaptiveRound',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('judged_count', models.PositiveIntegerField()),
                ('issued_count', models.PositiveIntegerField(default=0)),
                ('model_source', models.CharField(blank=True, max_length=100)),
                ('checkpoint', models.JSONField(default=dict)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('plan', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='rounds', to='assessments.adaptiveplan')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.AddConstraint(
            model_name='adaptiveplan',
            constraint=models.UniqueConstraint(fields=('track', 'split'), name='one_adaptive_plan'),
        ),
        migrations.AddConstraint(
            model_name='adaptiveplan',
            constraint=models.CheckConstraint(condition=models.Q(('issued_count__lte', models.F('budget'))), name='within_budget'),
        ),
        migrations.AddConstraint(
            model_name='adaptiveround',
            constraint=models.UniqueConstraint(fields=('plan', 'number'), name='round_number'),
        ),
    ]
