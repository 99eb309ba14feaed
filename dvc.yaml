# From raw audio to a report. Each stage lists its data, then exactly the code that it imports.
stages:
  download:
    foreach: ${datasets}
    do:
      cmd: python stages/download.py ${item}
      deps:
        - stages/download.py
        - stages/workspace.py
        - stages/earmark/datasets/demo.py
        - stages/earmark/datasets/download.py
        - stages/earmark/datasets/sources.py
        - stages/earmark/errors.py
        - stages/earmark/storage.py
      outs:
        - data/raw/${item}: {persist: true}

  # A user's audio is no dependency: its hashes, which this stage writes, stand for it.
  scan:
    foreach: ${folders}
    do:
      cmd: python stages/scan.py ${key}
      always_changed: true
      params:
        - folders.${key}
      deps:
        - stages/scan.py
        - stages/workspace.py
        - stages/earmark/cells.py
        - stages/earmark/datasets/hashing.py
        - stages/earmark/datasets/listing.py
        - stages/earmark/errors.py
        - stages/earmark/folders
        - stages/earmark/labels.py
        - stages/earmark/parallel.py
        - stages/earmark/params.py
        - stages/earmark/records.py
        - stages/earmark/storage.py
        - stages/earmark/tables.py
      outs:
        - data/raw/${key}

  ingest:
    foreach: ${studies}
    do:
      cmd: python stages/ingest.py ${key}
      params:
        - studies.${key}
      deps:
        - data/raw/${item.dataset}
        - stages/ingest.py
        - stages/workspace.py
        - stages/earmark/audio
        - stages/earmark/cells.py
        - stages/earmark/datasets/duplicates.py
        - stages/earmark/datasets/groups.py
        - stages/earmark/datasets/hashing.py
        - stages/earmark/datasets/ingest.py
        - stages/earmark/datasets/inspection.py
        - stages/earmark/datasets/listing.py
        - stages/earmark/datasets/readers.py
        - stages/earmark/datasets/stretches.py
        - stages/earmark/datasets/study.py
        - stages/earmark/errors.py
        - stages/earmark/labels.py
        - stages/earmark/parallel.py
        - stages/earmark/params.py
        - stages/earmark/records.py
        - stages/earmark/storage.py
        - stages/earmark/tables.py
      outs:
        - data/studies/${key}

  split:
    foreach: ${studies}
    do:
      cmd: python stages/split.py ${key}
      params:
        - seed
        - studies.${key}
      deps:
        - data/studies/${key}
        - stages/split.py
        - stages/workspace.py
        - stages/earmark/cells.py
        - stages/earmark/datasets/listing.py
        - stages/earmark/datasets/study.py
        - stages/earmark/errors.py
        - stages/earmark/labels.py
        - stages/earmark/params.py
        - stages/earmark/records.py
        - stages/earmark/splits.py
        - stages/earmark/storage.py
        - stages/earmark/tables.py
      outs:
        - data/splits/${key}.csv

  features:
    foreach: ${runs}
    do:
      cmd: python stages/features.py ${key}
      params:
        - seed
        - recipes.${item.recipe}.features
      deps:
        - data/studies/${item.study}
        - stages/features.py
        - stages/workspace.py
        - stages/earmark/audio/decode.py
        - stages/earmark/audio/spectra.py
        - stages/earmark/audio/windows.py
        - stages/earmark/cells.py
        - stages/earmark/datasets/study.py
        - stages/earmark/errors.py
        - stages/earmark/examples.py
        - stages/earmark/features
        - stages/earmark/labels.py
        - stages/earmark/models/base.py
        - stages/earmark/models/calibration.py
        - stages/earmark/models/kinds.py
        - stages/earmark/models/learner.py
        - stages/earmark/models/networks
        - stages/earmark/models/ridge.py
        - stages/earmark/models/svm.py
        - stages/earmark/parallel.py
        - stages/earmark/params.py
        - stages/earmark/records.py
        - stages/earmark/runtimes.py
        - stages/earmark/storage.py
        - stages/earmark/tables.py
      outs:
        - data/runs/${item.study}/${item.recipe}/features

  train:
    foreach: ${runs}
    do:
      cmd: python stages/train.py ${key}
      params:
        - seed
        - recipes.${item.recipe}
      deps:
        - data/studies/${item.study}
        - data/splits/${item.study}.csv
        - data/runs/${item.study}/${item.recipe}/features
        - stages/train.py
        - stages/workspace.py
        - stages/earmark/audio/levels.py
        - stages/earmark/audio/spectra.py
        - stages/earmark/cells.py
        - stages/earmark/datasets/listing.py
        - stages/earmark/datasets/study.py
        - stages/earmark/errors.py
        - stages/earmark/evaluation/crossval.py
        - stages/earmark/evaluation/detection.py
        - stages/earmark/evaluation/heldout.py
        - stages/earmark/evaluation/outcome.py
        - stages/earmark/evaluation/search.py
        - stages/earmark/events.py
        - stages/earmark/examples.py
        - stages/earmark/labels.py
        - stages/earmark/models
        - stages/earmark/parallel.py
        - stages/earmark/params.py
        - stages/earmark/records.py
        - stages/earmark/runtimes.py
        - stages/earmark/splits.py
        - stages/earmark/storage.py
        - stages/earmark/tables.py
      outs:
        - data/runs/${item.study}/${item.recipe}/model
        - data/runs/${item.study}/${item.recipe}/results
      plots:
        - plots/${item.study}/${item.recipe}/curves.csv:
            cache: false
            template: stages/curves.vl.json
            x: epoch
            y: loss
            title: ${key}
        - plots/${item.study}/${item.recipe}/trials.csv:
            cache: false
            template: scatter
            x: fold
            y: validation_accuracy
            title: ${key}

  evaluate:
    foreach: ${runs}
    do:
      cmd: python stages/evaluate.py ${key}
      deps:
        - data/studies/${item.study}
        - data/runs/${item.study}/${item.recipe}/results
        - stages/evaluate.py
        - stages/workspace.py
        - stages/earmark/cells.py
        - stages/earmark/datasets/study.py
        - stages/earmark/errors.py
        - stages/earmark/evaluation/heldout.py
        - stages/earmark/evaluation/metrics.py
        - stages/earmark/labels.py
        - stages/earmark/params.py
        - stages/earmark/records.py
        - stages/earmark/storage.py
        - stages/earmark/tables.py
      metrics:
        - metrics/${item.study}/${item.recipe}.json: {cache: false}
      plots:
        - plots/${item.study}/${item.recipe}/confusion.csv:
            cache: false
            template: confusion
            x: predicted
            y: actual
            title: ${key}
        - plots/${item.study}/${item.recipe}/classes.csv:
            cache: false
            template: bar_horizontal
            x: detection_rate
            y: label
            title: ${key}
        - plots/${item.study}/${item.recipe}/folds.csv:
            cache: false
            template: bar_horizontal
            x: accuracy
            y: fold
            title: ${key}

  report:
    foreach: ${studies}
    do:
      cmd: python stages/report.py ${key}
      params:
        - runs
      deps:
        - data/studies/${key}
        - data/splits/${key}.csv
        - data/runs/${key}
        - metrics/${key}
        - plots/${key}
        - stages/report.py
        - stages/workspace.py
        - stages/earmark/audio/decode.py
        - stages/earmark/audio/spectra.py
        - stages/earmark/cells.py
        - stages/earmark/datasets/listing.py
        - stages/earmark/datasets/sources.py
        - stages/earmark/datasets/study.py
        - stages/earmark/errors.py
        - stages/earmark/evaluation/heldout.py
        - stages/earmark/evaluation/metrics.py
        - stages/earmark/evaluation/mistakes.py
        - stages/earmark/labels.py
        - stages/earmark/params.py
        - stages/earmark/records.py
        - stages/earmark/report
        - stages/earmark/runtimes.py
        - stages/earmark/splits.py
        - stages/earmark/storage.py
        - stages/earmark/tables.py
      outs:
        - data/reports/${key}
