# From raw audio to a report. Each stage lists its data, then the code that it runs.
stages:
  download:
    foreach: ${datasets}
    do:
      cmd: python stages/download.py ${item}
      deps:
        - stages/download.py
        - stages/earmark/core
        - stages/earmark/corpus/public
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
        - stages/earmark/core
        - stages/earmark/audio
        - stages/earmark/corpus
        - stages/earmark/annotations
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
        - stages/earmark/core
        - stages/earmark/audio
        - stages/earmark/corpus
        - stages/earmark/annotations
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
        - stages/earmark/core
        - stages/earmark/annotations/study.py
        - stages/earmark/splits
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
        - stages/earmark/core
        - stages/earmark/audio
        - stages/earmark/annotations
        - stages/earmark/encoders
        - stages/earmark/models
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
        - stages/earmark/core
        - stages/earmark/annotations/study.py
        - stages/earmark/annotations/targets.py
        - stages/earmark/splits
        - stages/earmark/models
      outs:
        - data/runs/${item.study}/${item.recipe}/fit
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

  # The detector is tuned after `train`, so that changing it retrains no network.
  evaluate:
    foreach: ${runs}
    do:
      cmd: python stages/evaluate.py ${key}
      deps:
        - data/studies/${item.study}
        - data/splits/${item.study}.csv
        - data/runs/${item.study}/${item.recipe}/features
        - data/runs/${item.study}/${item.recipe}/fit
        - stages/evaluate.py
        - stages/earmark/core
        - stages/earmark/audio
        - stages/earmark/annotations
        - stages/earmark/splits
        - stages/earmark/models
        - stages/earmark/detection
        - stages/earmark/evaluation
      outs:
        - data/runs/${item.study}/${item.recipe}/model: {persist: true}  # So that a stopped run leaves the last one.
        - data/runs/${item.study}/${item.recipe}/results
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
        - stages/earmark/core
        - stages/earmark/audio
        - stages/earmark/corpus
        - stages/earmark/annotations
        - stages/earmark/splits
        - stages/earmark/models
        - stages/earmark/detection
        - stages/earmark/evaluation
        - stages/earmark/report
      outs:
        - data/reports/${key}
