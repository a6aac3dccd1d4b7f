from simulated import KORF, inventory, korf


def test_growth_series_are_pointed_to_a_growth_equation(exit_of, tmp_path):
    trees, path = inventory().rename(columns={"dbh": "age"}).drop(columns="height"), tmp_path / "rings.csv"
    trees.assign(dbh=korf(trees, **KORF)).to_csv(path, index=False)

    assert "--model growth_korf" in exit_of("fit", str(path))
