"""import-linter checks the layers. A cycle inside one package would pass it."""

from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_through_others_even_for_types():
    graph = grimp.build_graph("core", "medrounds", "pages", "training", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)
