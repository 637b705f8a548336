"""Forests of one size in each library. Where it can be done, they are the very same trees."""

import json
import tempfile

import liftwood as lw
import lightgbm as lgb
import numpy as np
import xgboost as xgb
from shapes import ROLES, for_peers

PLAIN_FOREST = {"method": "forest", "honest": False, "adjust": False, "propensity": "constant"}
_MOST_COMPILED_LEAVES = 8000  # TL2cgen compiles larger forests for minutes


def plain_forest(shape, table, threads, **more):
    """The forest that does the work of LightGBM's: half the rows a tree, and no other model beside it."""
    size = {"n_estimators": shape.trees, "max_depth": shape.depth, "min_samples_leaf": 20}
    return lw.train(table, **ROLES, features=shape.names, n_jobs=threads, **PLAIN_FOREST | size | more)


def lightgbm_settings(shape, threads):
    sampling = {"boosting": "rf", "bagging_fraction": 0.5, "bagging_freq": 1}
    size = {"max_depth": shape.depth, "num_leaves": 2**shape.depth}
    return sampling | size | {"num_threads": threads, "verbose": -1}


def xgboost_forest(shape, rows, threads):
    """Trees on noise, so that they are full, with a vector in each leaf: XGBoost's fastest way to score."""
    y = np.random.default_rng(1).normal(size=(len(rows), shape.arms))
    settings = {"multi_strategy": "multi_output_tree", "max_depth": shape.depth, "base_score": 0}
    settings |= {"colsample_bytree": min(1, 32 / shape.features), "colsample_bynode": 0.1, "nthread": threads}
    return xgb.train(settings, xgb.DMatrix(rows, y, enable_categorical=True), shape.trees)


def tree_arrays(booster, arms):
    trees = []
    for tree in json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]:
        left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
        value = np.zeros((len(left), arms))
        value[left < 0] = np.reshape(tree["leaf_weights"], (-1, arms))[right[left < 0]]
        below = np.nextafter(np.float32(tree["split_conditions"]).astype(float), -np.inf)
        arrays = {"kind": left >= 0, "feature": tree["split_indices"], "threshold": below, "value": value}
        trees.append({**arrays, "left": left, "right": right, "missing_left": tree["default_left"]})
    return trees


def compiled_by_tl2cgen(shape, trees, threads):
    import tl2cgen
    from treelite import model_builder as building

    builder = building.ModelBuilder(
        threshold_type="float64",
        leaf_output_type="float64",
        metadata=building.Metadata(shape.features, "kMultiClf", True, 1, [shape.arms], (1, shape.arms)),
        tree_annotation=building.TreeAnnotation(len(trees), [0] * len(trees), [-1] * len(trees)),
        postprocessor=building.PostProcessorFunc("identity_multiclass"),
        base_scores=[0.0] * shape.arms,
    )
    for tree in trees:
        builder.start_tree()
        for node, is_split in enumerate(tree["kind"]):
            builder.start_node(node)
            if is_split:
                builder.numerical_test(
                    feature_id=tree["feature"][node],
                    threshold=tree["threshold"][node],
                    default_left=bool(tree["missing_left"][node]),
                    opname="<=",
                    left_child_key=tree["left"][node],
                    right_child_key=tree["right"][node],
                )
            else:
                builder.leaf(tree["value"][node].tolist())
            builder.end_node()
        builder.end_tree()
    with tempfile.TemporaryDirectory() as folder:
        options = {"parallel_comp": threads}
        tl2cgen.export_lib(builder.commit(), "gcc", f"{folder}/forest.so", options, nthread=threads)
        predictor = tl2cgen.Predictor(f"{folder}/forest.so", nthread=threads)
    return lambda x: predictor.predict(tl2cgen.DMatrix(x, dtype="float64")).reshape(len(x), -1)


def rebuilt_in_ydf(shape, trees, threads):
    """YDF sends all of a feature's missing values one way, so only its speed is comparable."""
    import ydf

    ydf.verbose(0)
    random = np.random.default_rng(1)
    seed_rows = {"x": random.normal(size=(200, shape.features)), "y": np.arange(200) % shape.arms}
    learner = ydf.RandomForestLearner(label="y", num_trees=1, winner_take_all=False)
    model = learner.train(seed_rows)
    columns = [feature.column_idx for feature in model.input_features()]

    def node_of(tree, node):
        shares = np.exp(tree["value"][node])
        value = ydf.tree.ProbabilityValue(probability=(shares / shares.sum()).tolist(), num_examples=1)
        if not tree["kind"][node]:
            return ydf.tree.Leaf(value)
        column, threshold = columns[tree["feature"][node]], tree["threshold"][node]
        test = ydf.tree.NumericalHigherThanCondition(False, 0, column, threshold)
        return ydf.tree.NonLeaf(
            value, test, node_of(tree, tree["right"][node]), node_of(tree, tree["left"][node])
        )

    model.remove_tree(0)
    for tree in trees:
        model.add_tree(ydf.tree.Tree(node_of(tree, 0)))
    return lambda x: model.predict({"x": x}, num_threads=threads)


def rebuilt_in_lightgbm(shape, trees, threads):
    """It has no vector leaves, so each tree stands once for each arm."""
    names, kinds = " ".join(shape.names), " ".join(["none"] * shape.features)
    text = f"tree\nnum_class={shape.arms}\nnum_tree_per_iteration={shape.arms}\nlabel_index=0\n"
    text += f"max_feature_idx={shape.features - 1}\nfeature_names={names}\nfeature_infos={kinds}\n\n"
    for number, tree in enumerate(trees):
        splits = tree["kind"]
        numbers = np.where(splits, np.cumsum(splits) - 1, -np.cumsum(~splits))
        fields = {"split_feature": np.array(tree["feature"]), "threshold": tree["threshold"]}
        fields["decision_type"] = 8 + 2 * np.array(tree["missing_left"])
        fields |= {"left_child": numbers[tree["left"]], "right_child": numbers[tree["right"]]}
        lines = "".join(
            f"{key}={' '.join(map(str, value[splits].tolist()))}\n" for key, value in fields.items()
        )
        for arm, values in enumerate(tree["value"][~splits].T.tolist()):
            text += f"Tree={number * shape.arms + arm}\nnum_leaves={len(values)}\nnum_cat=0\n{lines}"
            text += f"leaf_value={' '.join(map(str, values))}\n\n"
    booster = lgb.Booster(model_str=text + "end of trees\n")
    return lambda x: booster.predict(x, num_threads=threads) / len(trees)


def same_forests(shape, sample, threads, all_peers=False):
    """Liftwood's model, XGBoost's, and each peer's function of a table."""
    rows = for_peers(shape, sample[shape.names])
    booster = xgboost_forest(shape, rows, threads)
    peers = {"XGBoost": lambda table: booster.inplace_predict(for_peers(shape, table, rows.dtypes))}
    if shape.has_text:  # trees with sets of categories cannot be imported
        return plain_forest(shape, sample, threads, min_samples_leaf=1, max_features=0.1), booster, peers

    trees = tree_arrays(booster, shape.arms)
    model = lw.Model.from_arrays(trees, features=shape.names, arms=range(shape.arms))
    if all_peers:
        peers["LightGBM"] = rebuilt_in_lightgbm(shape, trees, threads)
        if shape.trees * 2**shape.depth <= _MOST_COMPILED_LEAVES:
            peers["TL2cgen"] = compiled_by_tl2cgen(shape, trees, threads)
    probe = rows[:200].to_numpy(np.float32).astype(float, order="C")
    for name, peer in peers.items():
        scores = peer(probe) / (shape.trees if name == "XGBoost" else 1)
        assert np.allclose(scores, model.predict(probe, columns=shape.names), atol=1e-5), name
    if all_peers:
        peers["YDF"] = rebuilt_in_ydf(shape, trees, threads)
    return model, booster, peers
