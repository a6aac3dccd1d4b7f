from pandas.testing import assert_frame_equal

from dendrofit.inventory import example, read


def test_the_example_is_a_clean_inventory_with_heights_to_fill():
    trees = example()
    heights = trees.groupby("plot")["height"].count()
    assert list(trees) == ["plot", "tree", "species", "dbh", "height", "plot_area", "age"]
    assert 2000 <= len(trees) <= 2500
    assert (len(heights), (heights == 0).sum(), trees["species"].nunique()) == (60, 10, 4)
    assert read(trees).notes == ()


def test_the_seed_decides_and_the_truth_changes_nothing():
    trees = example(3, plots=12, truth=True)
    assert_frame_equal(trees.drop(columns="true_height"), example(3, plots=12))
    assert not trees["dbh"].equals(example(4, plots=12)["dbh"])
    assert (trees["height"] == trees["true_height"]).sum() == trees["height"].count()


def test_the_stands_could_be_real():
    trees = example(plots=600, truth=True)
    basal_area = (0.7854 * trees["dbh"] ** 2 / trees["plot_area"]).groupby(trees["plot"]).sum()
    assert 25 < basal_area.median() < 55
    assert trees["true_height"].between(1.3, 55).all()
    assert trees["true_height"].corr(trees["dbh"]) > 0.75
    assert trees["true_height"].corr(trees["age"]) > 0.6
