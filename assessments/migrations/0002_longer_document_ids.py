from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('assessments', '0001_initial'),
    ]

    operations = [
        migrations.AlterField(
            model_name='poolitem',
            name='document',
            field=models.CharField(max_length=2048),
        ),
    ]
