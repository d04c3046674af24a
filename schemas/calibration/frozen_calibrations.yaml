about: Each calibration's items at full precision, from which its MLflow model is made.
columns:
  content: {type: binary, about: "A NumPy `.npz` file, with no pickle."}
