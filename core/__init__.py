"""The models, file readers and metrics. Nothing here needs a database or a browser."""

import os
import sys

# torch, FAISS and NumPy each keep a pool of threads. Idle ones that spin take the cores from the
# pool that is working, and from the app. Each library reads this once, when it is imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
# The Hub's client would report on this machine, and ask the network even for a model on the disk.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# oneDNN and torch each keep a kernel for every shape: with texts of all lengths, 800 MB by default.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
os.environ.setdefault("LRU_CACHE_CAPACITY", "128")
if sys.platform == "darwin":
    # torch and FAISS each bring a libomp. The second to load aborts unless it is allowed, and then
    # the two crash in each other's worker threads (pytorch issue 149201), so there must be none.
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
    os.environ.setdefault("OMP_NUM_THREADS", "1")
