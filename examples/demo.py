"""A tour on real data that scikit-learn ships. Usage: python demo.py [DIRECTORY_FOR_PICTURES]"""

import sys
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.model_selection import train_test_split

import logreg_c
from logreg_c import LogisticRegression, LogisticRegressionCV, plot

PICTURES = Path(sys.argv[1] if len(sys.argv) > 1 else "pictures")


def save(ax, name, title):
    ax.set_title(title)
    ax.figure.savefig(PICTURES / f"{name}.png", dpi=110)
    plt.close(ax.figure)


def frame_and_labels(dataset):
    return dataset.data, dataset.target_names[dataset.target]


def textbook():
    print("\nThe textbook: is an iris virginica, given its petal width?")
    X, species = frame_and_labels(load_iris(as_frame=True))
    X = X.assign(ones=1.0)[["ones", "petal width (cm)"]]
    y = species == "virginica"
    theta, losses = logreg_c.gradient_descent(X, y, n_iter=5000, alpha=0.5)
    accuracy = np.mean((logreg_c.hypothesis(X, theta) >= 0.5) == y)
    print(f"  theta {theta.round(3)}, loss {losses[0]:.4f} -> {losses[-1]:.4f}")
    print(f"  training accuracy {accuracy:.3f}")
    save(plot.loss_curve(losses), "loss_curve", "Gradient descent")
    save(plot.probability_curve(theta, X, y), "probability_curve", "Is this iris virginica?")


def many_classes():
    print("\nThree classes: the cultivar of a wine, from two measurements")
    X, cultivar = load_wine(return_X_y=True, as_frame=True)
    X, y = X[["alcohol", "flavanoids"]], np.array(["cultivar 1", "cultivar 2", "cultivar 3"])
    y = y[cultivar]
    model = LogisticRegression().fit(X, y)
    print(f"  training accuracy {model.score(X, y):.3f}")
    save(plot.decision_boundary(model, X, y), "decision_boundary", "Three wine cultivars")


def raw_columns(X_train, X_test, y_train, y_test):
    print("\nBreast cancer diagnosis, on 30 unscaled columns")
    start = time.perf_counter()
    model = LogisticRegression().fit(X_train, y_train)
    milliseconds = 1000 * (time.perf_counter() - start)
    print(f"  the optimum in {model.n_iter_[0]} iterations and {milliseconds:.1f} ms")
    print(f"  held-out accuracy {model.score(X_test, y_test):.3f}")


def feature_selection(X_train, X_test, y_train, y_test):
    print("\nThe same, with an L1 penalty chosen by cross-validation")
    model = LogisticRegressionCV(
        Cs=40, l1_ratios=[1.0], standardize=True, use_legacy_attributes=False
    ).fit(X_train, y_train)
    print(f"  C = {model.C_:.3g} keeps {np.count_nonzero(model.coef_)} of 30 features")
    print(f"  held-out accuracy {model.score(X_test, y_test):.3f}")
    save(plot.cross_validation(model), "cross_validation", "Choosing the penalty")

    # In standard deviations, the coefficients can share one axis.
    scaled = (X_train - X_train.mean()) / X_train.std()
    path = logreg_c.regularization_path(scaled, y_train, Cs=np.geomspace(0.004, 1, 100))
    save(plot.path(path), "path", "Features enter an L1 model")


def odds_ratios(X, y):
    print("\nOdds of malignancy, per standard deviation")
    means = X.filter(like="mean ").rename(columns=lambda name: name.removeprefix("mean "))
    data = ((means - means.mean()) / means.std()).assign(malignant=y == "malignant")
    result = logreg_c.logit(
        "malignant ~ radius + texture + smoothness + compactness + concavity + symmetry", data=data
    )
    print(result.summary())
    save(plot.odds_ratios(result), "odds_ratios", "Odds of malignancy, per standard deviation")


def main():
    PICTURES.mkdir(parents=True, exist_ok=True)
    logreg_c.show_config()
    textbook()
    many_classes()
    X, y = frame_and_labels(load_breast_cancer(as_frame=True))
    split = train_test_split(X, y, stratify=y, random_state=0)
    raw_columns(*split)
    feature_selection(*split)
    odds_ratios(X, y)
    print(f"\nThe pictures are in {PICTURES}/")


if __name__ == "__main__":
    main()
