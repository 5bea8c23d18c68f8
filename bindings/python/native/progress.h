// Engine calls that report their progress, and that an exception in Python cancels.
#pragma once

#include "borrowed.h"

namespace ndf::python {

// An NDFProgressCallback whose context is a callable or None. Even None lets Ctrl-C through.
int ReportProgress(void* callback, int64_t done, int64_t total);

// Checks the status of such a call. Even if it was cancelled, some tensors may have been written.
void FinishWriting(int status, BorrowedTensors& tensors);

}  // namespace ndf::python
