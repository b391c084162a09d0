import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('campaign', '0003_import_records'),
    ]

    operations = [
        migrations.AlterField(
            model_name='topic',
            name='identifier',
            field=models.CharField(max_length=2048, verbose_name='id'),
        ),
        migrations.CreateModel(
            name='TranslationChange',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('revision', models.PositiveIntegerField()),
                ('language', models.CharField(max_length=20)),
                ('topic', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campaign.topic')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('topic', 'revision'), name='one_change_per_revision')],
            },
        ),
    ]
