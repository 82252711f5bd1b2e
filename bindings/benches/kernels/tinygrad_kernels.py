"""One training step of a small convolutional network, on tinygrad's device that compiles and runs nothing."""

from tinygrad import Tensor, nn

first, second, last = nn.Conv2d(3, 32, 3), nn.Conv2d(32, 64, 3), nn.Linear(64 * 6 * 6, 10)
images, labels = Tensor.empty(64, 3, 32, 32), Tensor.empty(64, dtype="int32")
scores = last(second(first(images).relu().max_pool2d()).gelu().max_pool2d().flatten(1))
loss = scores.sparse_categorical_crossentropy(labels)
Tensor.realize(loss, *loss.gradient(*nn.state.get_parameters([first, second, last])))
