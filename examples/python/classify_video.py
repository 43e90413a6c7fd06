"""Say what a pretrained model sees in a video, on the GPU if there is one.

    pip install timm
    python classify_video.py holiday.mp4 --every 25

On an NVIDIA card the frames go from the decoder to the model without leaving it.
"""

import argparse

import timm
import torch

import kernbind as kb


def main() -> None:
    parser = argparse.ArgumentParser(description="Say what a pretrained model sees in a video.")
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--every", type=int, default=25, help="look at one frame in so many")
    parser.add_argument("--model", default="hf_hub:timm/resnet18.a1_in1k", help="an ImageNet model")
    arguments = parser.parse_args()

    device = "cuda:0" if torch.cuda.is_available() else "cpu"
    model = timm.create_model(arguments.model, pretrained=True).eval().to(device)
    wants = timm.data.resolve_model_data_config(model)
    labels = timm.data.ImageNetInfo()

    _, height, width = wants["input_size"]
    batches = kb.Video(arguments.videos).tensors(
        size=(width, height),
        every=arguments.every,
        crop=True,
        mean=wants["mean"],
        std=wants["std"],
        device=device,
    )
    for batch in batches:
        with torch.inference_mode():
            best = model(torch.from_dlpack(batch)).softmax(dim=1).max(dim=1)
        guesses = zip(best.values.tolist(), best.indices.tolist(), strict=True)
        for path, time, (chance, index) in zip(batch.paths, batch.times, guesses, strict=True):
            print(f"{path}  {time:8.2f} s  {chance:4.0%}  {labels.index_to_description(index)}")


if __name__ == "__main__":
    main()
