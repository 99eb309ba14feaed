# Every setting of the pipeline. docs/parameters.md says what each key means.
seed: 0

# Fetched by `download`.
datasets: [demo, esc50, urbansound8k, speech_commands]

# Your own audio, listed by `scan`. For example:  birds: {path: /data/birds}
folders: {}

# A study is clips, labels and folds. A dataset's official folds are used where it has them.
studies:
  demo: {dataset: demo, folds: 3, validation_share: 0.125}
  esc50: {dataset: esc50, validation_share: 0.125}
  human:
    dataset: esc50
    classes: [crying_baby, sneezing, clapping, breathing, coughing, footsteps, laughing,
      brushing_teeth, snoring, drinking_sipping]
    validation_share: 0.125
  animals: {dataset: esc50, classes: [dog, frog, cat], validation_share: 0.125}
  urban: {dataset: urbansound8k, validation_share: 0.125}
  words: {dataset: speech_commands, classes: ["yes", "no"], folds: 5, validation_share: 0.125}

# A recipe is features, a model and its training. A null sample_rate or window_s follows from the
# study's audio.
recipes:
  # Ours, and the default: two frozen pretrained encoders and a linear head.
  ensemble:
    features:
      kind: joined
      window_s: null
      short_clips: repeat
      long_clips: tile
      parts:
        whisper: {kind: whisper, encoder: openai/whisper-base, layers: null, halve_after: -2,
          precision: int8, sample_rate: null, weight: 0.6}
        dinov2: {kind: dinov2, encoder: facebook/dinov2-small, layers: 9, first_layer: 6,
          precision: int8, sample_rate: null, weight: 0.4}
    model: {kind: ridge, penalty: 0.1}
    train: {balance: true}

  # Ours: the first of those encoders alone, which is faster.
  probe:
    features:
      kind: whisper
      encoder: openai/whisper-base
      layers: null  # The first half: three of this encoder's six.
      halve_after: -2  # The last two layers run at half the frame rate.
      precision: int8
      sample_rate: null
      window_s: null
      short_clips: repeat
      long_clips: tile
    model: {kind: ridge, penalty: 0.1}
    train: {balance: true}

  # Ours: no pretrained weights.
  resnet:
    features: {kind: bands, scale: mel, bands: 64, sample_rate: 16000, fft: 640, hop: 320,
      window_s: null, short_clips: repeat, long_clips: cover, trim_db: 60}
    model: {kind: resnet, stem: [24, 48], stages: [64, 128], dropout: 0.2}
    train:
      balance: true
      epochs: 70
      batch_size: 32
      learning_rate: 0.003
      muon_rate: 0.02
      weight_decay: 0.1
      schedule: warm_up_and_decay
      label_smoothing: 0.1
      jitter: {crop_frames: 64, stretch: 0.15, band_shift: 3, gain: 0.3, tilt: 0.2, mixup: 0.2}

  # A few seconds of `resnet`, for the demo.
  resnet_tiny:
    features: {kind: bands, scale: mel, bands: 64, sample_rate: 16000, fft: 640, hop: 320,
      window_s: null, short_clips: repeat, long_clips: cover}
    model: {kind: resnet, stem: [16], stages: [32, 48], dropout: 0.2}
    train: {balance: true, epochs: 20, batch_size: 16, learning_rate: 0.003, muon_rate: 0.02,
      schedule: warm_up_and_decay}

  # Study A's feature comparison: `resnet` on two other scales.
  resnet_linear:
    features: {kind: bands, scale: linear, bands: 64, sample_rate: 16000, fft: 640, hop: 320,
      window_s: null, short_clips: repeat, long_clips: cover, trim_db: 60}
    model: {kind: resnet, stem: [24, 48], stages: [64, 128], dropout: 0.2}
    train:
      balance: true
      epochs: 70
      batch_size: 32
      learning_rate: 0.003
      muon_rate: 0.02
      weight_decay: 0.1
      schedule: warm_up_and_decay
      label_smoothing: 0.1
      jitter: {crop_frames: 64, stretch: 0.15, band_shift: 3, gain: 0.3, tilt: 0.2, mixup: 0.2}

  resnet_mfcc:
    features: {kind: bands, scale: mfcc, bands: 64, sample_rate: 16000, fft: 640, hop: 320,
      window_s: null, short_clips: repeat, long_clips: cover, trim_db: 60}
    model: {kind: resnet, stem: [24, 48], stages: [64, 128], dropout: 0.2}
    train:
      balance: true
      epochs: 70
      batch_size: 32
      learning_rate: 0.003
      muon_rate: 0.02
      weight_decay: 0.1
      schedule: warm_up_and_decay
      label_smoothing: 0.1
      # Neighbouring coefficients are unrelated, so shifting or tilting them means nothing.
      jitter: {crop_frames: 64, stretch: 0.15, band_shift: 0, gain: 0, tilt: 0, mixup: 0.2}

  # Study A. The published recipes set max_hz, so that no low-pass is added to their method.
  cnn:
    features: {kind: mfcc_frames, coefficients: 13, bands: 128, sample_rate: 44100, fft: 2048,
      max_hz: 22050, hop: 512, window_s: 5, short_clips: pad, long_clips: cut}
    model: {kind: cnn, filters: [32, 64, 128], width: 128}
    train: {balance: false, epochs: 50, patience: 5, batch_size: 32, learning_rate: 0.001}

  # Study B. Set search.method to grid to run its 72 settings.
  mlp_mean:
    features: {kind: mfcc_summary, coefficients: 40, bands: 128, sample_rate: 22050, fft: 2048,
      max_hz: 11025, hop: 512, statistics: [mean]}
    model: {kind: mlp, width: 512, depth: 2, dropout: 0.5}
    train: {balance: false, epochs: 30, batch_size: 32, learning_rate: 0.0001}
    search:
      method: none
      trials: 20
      model: {width: [64, 128, 256, 512], dropout: [0.3, 0.4, 0.5]}
      train: {epochs: [30, 40, 50], batch_size: [16, 32]}

  mlp_frames:
    features: {kind: mfcc_frames, coefficients: 13, bands: 128, sample_rate: 22050, fft: 2048,
      max_hz: 11025, hop: 512, window_s: 1, short_clips: pad, long_clips: cover}
    model: {kind: mlp, width: 512, depth: 2, dropout: 0.5}
    train: {balance: false, epochs: 30, batch_size: 32, learning_rate: 0.0001}
    search:
      method: none
      trials: 20
      model: {width: [64, 128, 256, 512], dropout: [0.3, 0.4, 0.5]}
      train: {epochs: [30, 40, 50], batch_size: [16, 32]}

  mlp_stats:
    features: {kind: mfcc_summary, coefficients: 30, bands: 128, sample_rate: 22050, fft: 2048,
      max_hz: 11025, hop: 512, statistics: [min, max, mean, variance, skew, kurtosis]}
    model: {kind: mlp, width: 512, depth: 2, dropout: 0.5}
    train: {balance: false, epochs: 30, batch_size: 32, learning_rate: 0.0001}
    search:
      method: none
      trials: 20
      model: {width: [64, 128, 256, 512], dropout: [0.3, 0.4, 0.5]}
      train: {epochs: [30, 40, 50], batch_size: [16, 32]}

  svm:
    features: {kind: mfcc_summary, coefficients: 30, bands: 128, sample_rate: 22050, fft: 2048,
      max_hz: 11025, hop: 512, statistics: [min, max, mean, variance, skew, kurtosis]}
    model: {kind: svm, standardise: true, cost: 1}
    train: {balance: false}

  svm_unscaled:
    features: {kind: mfcc_summary, coefficients: 30, bands: 128, sample_rate: 22050, fft: 2048,
      max_hz: 11025, hop: 512, statistics: [min, max, mean, variance, skew, kurtosis]}
    model: {kind: svm, standardise: false, cost: 1}
    train: {balance: false}

  # Study C.
  cnn_lstm:
    features:
      kind: mfcc_centred
      coefficients: 13
      bands: 128
      sample_rate: 22050
      max_hz: 11025
      fft: 2048
      hop: 512
      frames: 256
      augment: {copies: 15, min_snr_db: 15, max_shift_s: 0.5, max_pitch_semitones: 2,
        max_stretch: 1.15}
    model: {kind: cnn_lstm, kernel_sizes: [5], filters: [48, 48], pool: 4, units: 48,
      dropout: 0.3}
    train: {balance: false, epochs: 30, patience: 5, batch_size: 32, learning_rate: 0.001}

  multiscale:
    features:
      kind: mfcc_centred
      coefficients: 13
      bands: 128
      sample_rate: 22050
      max_hz: 11025
      fft: 2048
      hop: 512
      frames: 256
      augment: {copies: 15, min_snr_db: 15, max_shift_s: 0.5, max_pitch_semitones: 2,
        max_stretch: 1.15}
    model: {kind: cnn_lstm, kernel_sizes: [3, 5, 9], filters: [48, 48], pool: 4, units: 48,
      dropout: 0.3}
    train: {balance: false, epochs: 30, patience: 5, batch_size: 32, learning_rate: 0.001}

  # Study D.
  small_cnn:
    features: {kind: magnitude, sample_rate: 16000, frame: 255, hop: 128, fft: 256, window_s: 1,
      max_hz: 8000, short_clips: pad, long_clips: cut}
    model: {kind: small_cnn, size: 32, filters: [32, 64], filter_dropout: 0.25, width: 128,
      dropout: 0.5}
    train: {balance: false, epochs: 10, patience: 2, batch_size: 64, learning_rate: 0.001}

# A run is a recipe on a study.
runs:
  demo-svm: {study: demo, recipe: svm}
  demo-svm_unscaled: {study: demo, recipe: svm_unscaled}
  demo-resnet_tiny: {study: demo, recipe: resnet_tiny}
  esc50-ensemble: {study: esc50, recipe: ensemble}
  esc50-probe: {study: esc50, recipe: probe}
  esc50-svm: {study: esc50, recipe: svm}
  esc50-cnn: {study: esc50, recipe: cnn}
  esc50-resnet: {study: esc50, recipe: resnet}
  human-ensemble: {study: human, recipe: ensemble}
  human-probe: {study: human, recipe: probe}
  human-resnet: {study: human, recipe: resnet}
  human-resnet_linear: {study: human, recipe: resnet_linear}
  human-resnet_mfcc: {study: human, recipe: resnet_mfcc}
  animals-ensemble: {study: animals, recipe: ensemble}
  animals-probe: {study: animals, recipe: probe}
  animals-cnn_lstm: {study: animals, recipe: cnn_lstm}
  animals-multiscale: {study: animals, recipe: multiscale}
  urban-ensemble: {study: urban, recipe: ensemble}
  urban-probe: {study: urban, recipe: probe}
  urban-mlp_mean: {study: urban, recipe: mlp_mean}
  urban-mlp_frames: {study: urban, recipe: mlp_frames}
  urban-mlp_stats: {study: urban, recipe: mlp_stats}
  urban-svm: {study: urban, recipe: svm}
  urban-svm_unscaled: {study: urban, recipe: svm_unscaled}
  words-ensemble: {study: words, recipe: ensemble}
  words-probe: {study: words, recipe: probe}
  words-small_cnn: {study: words, recipe: small_cnn}
