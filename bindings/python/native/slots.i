// Array's special methods. As slots of the type, they run without a Python frame.

%define %slot(name, function)
%feature(name) ndf::Array %{function%}
%enddef

%define %operator(name, in_place_name, op)
%slot(name, Binary<op>)
%slot(in_place_name, InPlace<op>)
%enddef

%operator("python:nb_add", "python:nb_inplace_add", "math.add")
%operator("python:nb_subtract", "python:nb_inplace_subtract", "math.subtract")
%operator("python:nb_multiply", "python:nb_inplace_multiply", "math.multiply")
%operator("python:nb_divide", "python:nb_inplace_divide", "math.divide")
%operator("python:nb_floor_divide", "python:nb_inplace_floor_divide", "math.floor_divide")
%operator("python:nb_remainder", "python:nb_inplace_remainder", "math.remainder")
%operator("python:nb_and", "python:nb_inplace_and", "math.bitwise_and")
%operator("python:nb_or", "python:nb_inplace_or", "math.bitwise_or")
%operator("python:nb_xor", "python:nb_inplace_xor", "math.bitwise_xor")
%operator("python:nb_lshift", "python:nb_inplace_lshift", "math.bitwise_left_shift")
%operator("python:nb_rshift", "python:nb_inplace_rshift", "math.bitwise_right_shift")
%operator("python:nb_matrix_multiply", "python:nb_inplace_matrix_multiply", "linalg.matmul")
%slot("python:nb_power", WithoutModulus<Binary<"math.pow">>)
%slot("python:nb_inplace_power", WithoutModulus<InPlace<"math.pow">>)
%slot("python:nb_divmod", DivMod)
%slot("python:nb_negative", Unary<"math.negative">)
%slot("python:nb_positive", Unary<"array.copy">)
%slot("python:nb_absolute", Unary<"math.abs">)
%slot("python:nb_invert", Unary<"math.bitwise_invert">)

%slot("python:tp_richcompare", Compare)
%slot("python:tp_hash", PyObject_HashNotImplemented)

%slot("python:nb_bool", AsBool)
%slot("python:nb_index", AsIndex)
%slot("python:nb_int", ConvertItem<PyNumber_Long>)
%slot("python:nb_float", ConvertItem<PyNumber_Float>)

%slot("python:sq_length", Length)
%slot("python:sq_item", GetRow)
%slot("python:tp_iter", Iterate)
%slot("python:mp_subscript", GetItem)
%slot("python:mp_ass_subscript", SetItem)

%slot("python:bf_getbuffer", GetBuffer)
%slot("python:bf_releasebuffer", ReleaseBuffer)

%slot("python:tp_dealloc", DeleteArrayObject)
