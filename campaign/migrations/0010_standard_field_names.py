from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("campaign", "0009_mail_outbox")]

    operations = [
        migrations.RenameField("job", "free_at", "available_at"),
        migrations.RenameField("signinlink", "made_by", "created_by"),
    ]
