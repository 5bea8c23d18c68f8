#pragma once

#include <array>
#include <type_traits>

namespace ndforge {

// Numbers a set of types, so that a run-time index can pick a template instance.
template <class... Types>
struct TypeList {
  static constexpr int kSize = sizeof...(Types);

  // kSize if T is not in the list.
  template <class T>
  static constexpr int kIndexOf = [] {
    int index = 0;
    static_cast<void>(((std::is_same_v<T, Types> || (++index, false)) || ...));
    return index;
  }();

  // An array of make.operator()<T>() for each T.
  template <class Make>
  static constexpr auto Table(const Make& make) {
    return std::array{make.template operator()<Types>()...};
  }

  template <class Visitor>
  static decltype(auto) Visit(int index, const Visitor& visitor) {
    static constexpr std::array kCalls{&Call<Visitor, Types>...};
    return kCalls[index](visitor);
  }

  template <class... More>
  constexpr TypeList<Types..., More...> operator+(TypeList<More...> /*more*/) const {
    return {};
  }

 private:
  template <class Visitor, class T>
  static decltype(auto) Call(const Visitor& visitor) {
    return visitor.template operator()<T>();
  }
};

template <class... Lists>
using Concatenate = decltype((Lists() + ...));

}  // namespace ndforge
