from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0003_large_spaces"),
    ]

    operations = [
        migrations.AddField(
            model_name="searchindex",
            name="common_terms",
            field=models.JSONField(default=dict, help_text="How many passages hold each."),
        ),
        migrations.AddField(
            model_name="searchrow",
            name="freshness",
            field=models.FloatField(default=0, help_text="How new its terms were to the space."),
        ),
        migrations.AddField(
            model_name="searchrow",
            name="prior",
            field=models.FloatField(default=0, help_text="How likely it is to answer anything."),
        ),
        migrations.AddField(
            model_name="searchrow",
            name="start",
            field=models.IntegerField(default=0),
        ),
        # The next search of each large space builds its index again, with the new columns.
        migrations.RunSQL(
            ["DELETE FROM memory_searchrow", "DELETE FROM memory_searchindex"],
            migrations.RunSQL.noop,
        ),
    ]
