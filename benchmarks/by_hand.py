"""What a practised user would write in ten lines, as peers for wide tables and for spectra."""

import numpy as np
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeCV
from sklearn.model_selection import KFold, cross_val_predict


def fit_ten_lines(train, task, seconds, cores):
    """Logarithms (of shares, for counts), a damped scale, and a ridge model beside a forest."""
    medians, y = train.drop(columns="target").median(), train["target"]
    raw = train.drop(columns="target").fillna(medians).to_numpy(float)
    total = np.median(raw.sum(axis=1)) if (raw % 1 == 0).all() else None

    def logged(X):
        if raw.min() < 0:
            return X
        return np.log1p(X.clip(0) * (total / X.sum(axis=1, keepdims=True).clip(1) if total else 1))

    X = logged(raw)
    mean, scale = X.mean(axis=0), X.std(axis=0) + X.std(axis=0).mean()
    if task == "regression":
        models = RidgeCV(np.logspace(-1, 5, 13)), RandomForestRegressor(300, max_features="sqrt")
    else:
        options = {"l1_ratios": (0,), "scoring": "neg_log_loss"}
        models = (
            LogisticRegressionCV(alphas=np.logspace(4, -1, 6), cv=3, **options),
            RandomForestClassifier(300),
        )
    models[1].set_params(random_state=0)
    method = "predict" if task == "regression" else "predict_proba"
    fitted = [getattr(model.fit((X - mean) / scale, y), method) for model in models]
    return lambda rows: np.mean(
        [f((logged(rows.fillna(medians).to_numpy(float)) - mean) / scale) for f in fitted], 0
    )


def _prepared(X, derivative, window):
    X = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)
    return savgol_filter(X, window, 2, derivative)


def fit_snv_pls(train, task, seconds, cores):
    """SNV, a derivative and PLS, chosen by cross-validation. Classes get a logistic calibration."""
    X, y = train.drop(columns="target").to_numpy(float), train["target"].to_numpy()
    Y = y if task == "regression" else (y[:, None] == np.unique(y)).astype(float)
    folds, tried = KFold(5, shuffle=True, random_state=0), []
    for form in [(0, 5), (1, 11), (1, 21), (2, 21)]:
        for count in (c for c in (2, 4, 6, 9, 12, 16, 22) if c < len(y) * 0.6):
            model = PLSRegression(count, scale=False)
            held = cross_val_predict(model, _prepared(X, *form), Y, cv=folds)
            tried.append((np.square(held - Y).mean(), form, model, held))
    _, form, model, held = min(tried, key=lambda entry: entry[0])
    model.fit(_prepared(X, *form), Y)
    head = (
        None if task == "regression" else LogisticRegression(alpha=0.01, max_iter=1000).fit(held, y)
    )

    def predict(rows):
        output = model.predict(_prepared(rows.to_numpy(float), *form))
        return head.predict_proba(output) if head else output

    return predict
