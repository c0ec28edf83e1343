"""The label of a server for which nobody chose one."""

import pytest

from pgworkbench.formats.connections.reader import parse_connections


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("prod-db.example.com:5432:shop:app:secret", "production"),
        ("db.example.com:5432:shop_production:app:secret", "production"),
        ("postgresql://pg.prd2.example.com/shop", "production"),
        ("host=a.invalid,LIVE.invalid", "production"),
        ("host=prod.invalid dbname=test", "production"),
        ("host=preprod.invalid dbname=prod", "production"),
        ("service=prod", "production"),
        ("[ShopProd]\nhost=h", "production"),
        ("[staging]\nhost=prod.invalid", "production"),
        ("PROD_DATABASE_URL=postgresql://db.invalid/shop", "production"),
        ("PROD_DB_HOST=db.invalid\nPROD_DB_PORT=5432", "production"),
        ("host=preprod.invalid", "test"),
        ("host=pre-prod.invalid", "test"),
        ("host=db.non_production.invalid", "test"),
        ("[NonProd]\nhost=h", "test"),
        ("staging.example.com:5432:shop:app:secret", "test"),
        ("host=product.invalid dbname=products", "development"),
        ("host=delivery.invalid dbname=reproduction", "development"),
        ("host=h user=prod password=live", "development"),
    ],
)
def test_the_label_comes_from_words_of_the_name_host_and_database(text, label):
    (found,) = parse_connections(text, "file").servers
    assert found.profile.label == label


def test_the_preview_shows_the_label_that_the_server_will_have(cli, tmp_path):
    path = tmp_path / ".pgpass"
    path.write_text("prod-db.example.com:5432:shop:app:secret\n")
    assert "production" in cli("servers", "import", path, "--dry-run").out
    cli("servers", "add", "mine", "host=prod-db.example.com dbname=shop user=app", "--label=test")
    assert "production" not in cli("servers", "import", path, "--dry-run").out


def test_adding_guesses_unless_a_label_is_given_and_editing_never_does(cli, bench):
    assert "production" in cli("servers", "add", "guessed", "host=prod.invalid").err
    cli("servers", "add", "given", "host=prod.invalid", "--label", "development")
    cli("servers", "edit", "given", "host=live.invalid")
    assert [profile.label for profile in bench.servers.all()] == ["development", "production"]
