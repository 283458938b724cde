"""Tiny untrained networks, so that no test downloads anything."""

import json
import os
import signal
import sys
from typing import get_args

import numpy as np
import pytest
from tiny import TINY

import lesionlab as ll
from lesionlab.pipeline.network_steps import Optimizer

torch = pytest.importorskip("torch", reason="needs the train extra")

PAPERS = {
    "edge-color-texture": {
        "resize.size": [64, 64],
        "parallel-conv1d.batch_size": 8,
        "parallel-conv1d.learning_rate": 0.01,
    },
    "neutrosophic-cnn": {"resize.size": [64, 64], "small-cnn.size": [64, 64]},
    "fuzzy-gc-scnn": {
        "resize.size": [64, 64],
        "network-stack.size": [64, 64],
        "network-stack.encoders": ["test_efficientnet", "test_resnet"],
        "network-stack.pretrained": False,
        "network-stack.batch_size": 8,
        "network-stack.learning_rate": 0.003,
    },
}


@pytest.fixture(scope="module")
def network(halves):
    return ll.train(halves[0], epochs=20, options=TINY)


def test_the_default_recipe_learns_classes_and_outlines(network, halves):
    found = ll.evaluate(network, halves[1])
    assert found.balanced_accuracy > 0.8 and found.jaccard > 0.7


@pytest.mark.parametrize("method", PAPERS)
def test_each_paper_learns_saves_and_shows_its_stages(method, halves, sample, tmp_path):
    ll.train(
        halves[0],
        method,
        epochs=20 if method == "edge-color-texture" else 8,
        device="cpu",
        options=PAPERS[method],
        out=tmp_path / "m.lesion",
    )
    assert ll.evaluate(tmp_path / "m.lesion", halves[1]).macro_auc > 0.85
    stages = ll.analyze(sample, tmp_path / "m.lesion", stages=True).stages
    assert {
        "edge-color-texture": "border edges",
        "neutrosophic-cnn": "sweep points",
        "fuzzy-gc-scnn": "trimap",
    }[method] in stages


TAUGHT = TINY | {
    "network.teachers": [["test_resnet", 0.005], ["test_vit", 0.0005]],
    "network.teacher_epochs": 12,
}


def test_a_student_learns_from_teachers_and_fine_tunes_without_them(halves, tmp_path):
    student = ll.train(halves[0], epochs=20, options=TAUGHT, out=(out := tmp_path / "m.lesion"))
    (stored,) = ll.load_model(out).recipe.steps
    assert stored.teachers == (("test_resnet", 0.005), ("test_vit", 0.0005))
    teachers = student.manifest["training"]["steps"][0]["teachers"]
    assert [(t["encoder"], round(t["epochs"] / 12)) for t in teachers] == [
        ("test_resnet", 1),
        ("test_vit", 1),
    ]
    assert teachers[0]["holdout_auc"] > 0.9 and ll.evaluate(student, halves[1]).macro_auc > 0.9
    tuned = ll.train(halves[0], from_model=student, epochs=1)
    assert tuned.recipe.steps[0].teachers == ()


def taught_task(**outputs):
    from lesionlab.training.networks.teaching import TaughtTask

    task = TaughtTask.__new__(TaughtTask)
    task.consistency, task.teachers = 0, [lambda _: outputs]
    return task


def test_a_student_follows_its_teacher_more_than_the_labels():
    batch = {"allowed": torch.tensor([[True, False]]), "log_priors": torch.zeros(2)}
    scores = torch.zeros(1, 2, requires_grad=True)
    task = taught_task(scores=torch.tensor([[0.0, 4.0]]))
    task.loss({"scores": scores}, batch | {"input": torch.zeros(1)}).backward()
    # 0.2 x (0.5 - 1) from the label, and 0.8 x 2 x (0.5 - sigmoid(-2)) from the teacher.
    assert scores.grad[0].tolist() == pytest.approx([0.5093, -0.5093], abs=1e-4)


def test_a_teacher_outlines_only_the_images_without_a_true_mask():
    left_half = torch.tensor([20.0, -20.0]).expand(2, 2, 2)
    batch = {
        "input": torch.zeros(2),
        "mask": torch.zeros(2, 4, 4, dtype=torch.uint8),
        "has_mask": torch.tensor([True, False]),
    }
    taught = taught_task(scores=torch.zeros(2, 2), mask=left_half.clone()).with_lessons(batch)
    assert taught["has_mask"].all() and not taught["mask"][0].any()
    assert taught["mask"][1].round().tolist() == [[255, 255, 0, 0]] * 4


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux alone")
def test_worker_processes_give_the_same_model_as_threads(halves, monkeypatch):
    from lesionlab.training.networks import feeding, loop

    run = {"epochs": 2, "options": TINY, "device": "cpu"}
    threaded = ll.train(halves[0], **run)
    monkeypatch.setattr(
        loop, "feed", lambda task, orders, _: feeding.forked_batches(task, orders, pinned=False)
    )
    assert ll.train(halves[0], **run).digest == threaded.digest


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux alone")
def test_a_taught_student_gets_its_base_models_outlines_drawn_once(
    network, halves, monkeypatch, tmp_path
):
    from lesionlab.training.networks import feeding, loop, tasks

    table = halves[0].table.copy()
    table.loc[table.index[::2], "mask"] = ""
    drawn, trace = tmp_path / "drawn", tasks.trace_outline

    def noted(*arguments):
        with drawn.open("a") as file:
            print(os.getpid(), file=file)
        return trace(*arguments)

    monkeypatch.setattr(tasks, "trace_outline", noted)
    monkeypatch.setattr(
        loop, "feed", lambda task, orders, _: feeding.forked_batches(task, orders, pinned=False)
    )
    options = {"network.teachers": TAUGHT["network.teachers"][:1]}
    ll.train(ll.Dataset(table), from_model=network, epochs=2, options=options, device="cpu")
    processes = drawn.read_text().split()
    assert set(processes) == {str(os.getpid())}
    assert len(table) / 4 < len(processes) <= (table["mask"] == "").sum()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_model_trained_on_cuda_runs_on_the_cpu(halves):
    model = ll.train(halves[0], epochs=20, options=TINY, device="cuda")
    assert model.manifest["training"]["steps"][0]["device"] == "cuda"
    assert ll.evaluate(model, halves[1]).jaccard > 0.7


def test_a_resumed_comparison_fits_its_classifiers_on_the_same_network(halves, tmp_path):
    methods = ["neutrosophic-cnn:naive-bayes", "neutrosophic-cnn:fine-tree"]
    run = {"epochs": 2, "options": PAPERS["neutrosophic-cnn"], "out": tmp_path, "device": "cpu"}
    phases = []

    def interrupt(phase, done, _):
        phases.append(phase)
        if phase == "Features" and "Scoring" in phases:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ll.compare(halves[0], methods, progress=interrupt, **run)
    phases.clear()
    found = ll.compare(halves[0], methods, progress=lambda phase, *_: phases.append(phase), **run)
    assert len(found.rows) == 2 and "Features" in phases and "Training small-cnn" not in phases
    assert not list(tmp_path.rglob("*.pt"))


def test_a_short_run_adapts_only_what_no_option_sets(halves):
    options = {"network.pretrained": False, "network.mixup": 0.25}
    (step,) = ll.train(halves[0], epochs=1, options=options, device="cpu").recipe.steps
    assert (step.encoder, step.size) == ("mobilenetv3_large_100.ra_in1k", (160, 224))
    assert (step.drop_path, step.mixup, step.adapt) == (0, 0.25, ())


def test_every_optimiser_takes_its_own_steps(halves):
    options = PAPERS["edge-color-texture"] | {
        "parallel-conv1d.optimizer": list(get_args(Optimizer)),
        "parallel-conv1d.weight_decay": 0.01,
    }
    found = ll.compare(halves[0], ["edge-color-texture"], epochs=1, options=options)
    assert len({e.scores.tobytes() for e in found.evaluations.values()}) == 8


def test_an_interrupted_run_is_usable_and_resumes_to_the_same_model(halves, sample, tmp_path):
    def interrupt(phase, done, detail):
        if phase.startswith("Training") and done < 0.7:
            os.kill(os.getpid(), signal.SIGINT)

    run = {"epochs": 3, "seed": 5, "options": TINY, "device": "cpu"}
    straight = ll.train(halves[0], **run)
    ll.train(halves[0], out=(out := tmp_path / "m.lesion"), progress=interrupt, **run)
    assert (
        ll.model_card(out)["training"]["interrupted"]
        and ll.analyze(sample, out, input_check=False).scores
    )
    shares = []
    resumed = ll.train(
        halves[0],
        out=out,
        progress=lambda phase, done, _: phase.startswith("Training") and shares.append(done),
        **run,
    )
    assert min(shares) > 0.7 and resumed.digest == straight.digest
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["m.lesion"]


def test_an_interrupted_run_spares_an_earlier_model(halves, svm_file, tmp_path):
    (out := tmp_path / "m.lesion").write_bytes(svm_file.read_bytes())
    ll.train(
        halves[0],
        out=out,
        epochs=9,
        options=TINY,
        progress=lambda phase, *_: (
            phase.startswith("Training") and os.kill(os.getpid(), signal.SIGINT)
        ),
    )
    assert out.read_bytes() == svm_file.read_bytes() and ll.load_model(
        tmp_path / "m.interrupted.lesion"
    )


def test_a_local_encoder_without_masks_and_under_a_time_limit(halves, tmp_path):
    import timm
    from safetensors.torch import save_file

    encoder = timm.create_model("test_efficientnet")
    save_file(encoder.state_dict(), tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(
        json.dumps({"architecture": "test_efficientnet", "pretrained_cfg": encoder.pretrained_cfg})
    )
    data = ll.Dataset(halves[0].table.assign(mask=""))
    model = ll.train(data, time_limit="3s", encoder=tmp_path, options={"network.size": [64, 64]})
    assert (
        "mask" not in model.recipe.provides()
        and model.recipe.steps[0].encoder == "test_efficientnet"
    )


def test_fine_tuning_starts_from_the_same_network_and_inherits_its_history(network, halves, sample):
    still = {"network.learning_rate": 1e-9, "network.frozen_stride": 32, "network.pretrained": True}
    data = ll.Dataset(halves[1].table.assign(split="", mask=""))
    tuned = ll.train(data, from_model=network, epochs=1, options=still)
    before, after = (ll.analyze(sample, model, input_check=False) for model in (network, tuned))
    assert (before.mask == after.mask).mean() > 0.97 and before.prediction == after.prediction
    with pytest.raises(ll.LesionlabError, match="trained"):
        ll.evaluate(tuned, halves[0].subset(np.arange(len(halves[0])) < 9).split(0.4)[1])


def test_fine_tuning_holds_out_nothing_that_the_old_network_learned(network, halves, clinic):
    everything = ll.load_dataset(clinic)
    tuned = ll.train(everything, from_model=network, epochs=1)
    old, new = (set(map(bytes, model.learned)) for model in (network, tuned))
    held = len(everything) - len(new)
    assert old < new and held == tuned.manifest["holdout"]["images"] > 0
    as_val = halves[0].table.assign(split=np.where(halves[0].folds(2, 0), "val", "train"))
    with pytest.raises(ll.LesionlabError, match="of the val rows"):
        ll.train(ll.Dataset(as_val), from_model=network, epochs=1)


def test_a_model_that_does_not_list_its_holdout_needs_new_images(network, halves):
    parts = {name: part for name, part in network.parts.items() if name != "learned"}
    with pytest.raises(ll.LesionlabError, match="trained on every angioma"):
        ll.train(halves[0], from_model=ll.Model(network.manifest, parts), epochs=1)


@pytest.mark.parametrize("merged", [{}, {"angioma": "naevus"}])
def test_new_classes_start_from_the_inherited_features(network, halves, merged):
    new, tested = (
        ll.Dataset(half.table.assign(label="new " + half.table["label"].replace(merged)))
        for half in halves
    )
    still = {"network.learning_rate": 1e-9, "network.frozen_stride": 32, "network.pretrained": True}
    tuned = ll.train(new, from_model=network, epochs=1, options=still)
    assert ll.evaluate(tuned, tested).macro_auc > 0.9


def test_fine_tuning_the_bundled_model_inherits_its_licence(halves):
    tuned = ll.train(halves[0], from_model="bundled", epochs=1, options={"network.size": [64, 64]})
    assert (tuned.classes, tuned.manifest["licence"]) == (
        ["angioma", "melanoma", "naevus"],
        "CC BY-NC 4.0",
    )


def test_weights_are_stored_in_half_the_space_and_score_alike():
    from lesionlab.runtime.graph import Graph
    from lesionlab.training.networks.encoders import create_encoder
    from lesionlab.training.networks.export import export
    from lesionlab.training.networks.lesion_net import LesionNet

    torch.manual_seed(0)
    encoder = create_encoder("test_resnet", pretrained=False, drop_path=0)[0]
    network = LesionNet(encoder, (64, 64), 3, outline=True, dropout=0, frozen_stride=0)
    image = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    content = export(network, image)
    assert len(content) < 2.3 * sum(weight.numel() for weight in network.parameters())
    exact = network(torch.from_numpy(image[None]))["scores"][0].detach().numpy()
    assert Graph(content)(image)["scores"] == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize("name", ["legacy_xception.tf_in1k", "vgg19.tv_in1k"])
def test_the_stacks_own_networks_learn_and_export_from_untrained_weights(name):
    from lesionlab.runtime.graph import Graph
    from lesionlab.training.networks.encoders import create_encoder
    from lesionlab.training.networks.export import export
    from lesionlab.training.networks.lesion_net import LesionNet

    encoder = create_encoder(name, pretrained=False, drop_path=0)[0]
    network = LesionNet(encoder, (80, 80), 3, outline=False, dropout=0, frozen_stride=8, dense=(8,))
    images = np.random.default_rng(0).integers(256, size=(2, 80, 80, 3), dtype=np.uint8)
    network.train()(torch.from_numpy(images))["scores"].sum().backward()
    learning = [weight.grad is not None for weight in encoder.parameters()]
    assert any(learning) and not learning[0]
    assert Graph(export(network, images[0]))(images[0])["scores"].shape == (3,)
